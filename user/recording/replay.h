/* SPDX-License-Identifier: BSD-2-Clause */
/* Works out, from a life's dump and timeline, what held each address at each time. */
#ifndef JITSNOOP_REPLAY_H
#define JITSNOOP_REPLAY_H

#include "recording/history.h"

/* A function or a region, from `from_ns` up to but not including `to_ns`. */
struct span {
	uint64_t start;
	uint64_t end;
	uint64_t from_ns;
	uint64_t to_ns;
	union {
		uint64_t offset; /* of a function's records in the dump */
		const char *label; /* of a region */
	};
	const struct past_kind *kind; /* of a function; NULL in another producer's dump */
};

typedef VEC(struct span) spans_t;

/* Both lists are in order of `from_ns`. Within a list no two spans share a place and a time. */
struct replay {
	const struct past_life *life;
	spans_t functions;
	spans_t regions; /* they last for ever in a life that the process outlived */
	int dump;
	struct jitdump *reader;
};

/* Logs its errors. A dump that is cut short is read up to its last whole record, with a warning. */
int replay__open(struct replay *replay, const struct past_life *life);
/* Reads a function's records. Its name is as the dump has it. Valid until the next call. */
int replay__read(struct replay *replay, const struct span *function, struct jitdump_load *load);
/* Closes the dump until it is read again: there may be more lives than descriptors. */
void replay__rest(struct replay *replay);
void replay__close(struct replay *replay);

#endif
