/* SPDX-License-Identifier: BSD-2-Clause */
/* Works out, from a life's dump and timeline, what held each address at each time. */
#ifndef JITSNOOP_REPLAY_H
#define JITSNOOP_REPLAY_H

#include "recording/steps.h"

struct open_dump {
	int fd;
	struct jitdump *reader; /* NULL while it is closed */
};

/* Both lists are in order of `from_ns`. Within a list no two spans share a place and a time. */
struct replay {
	const struct past_life *life;
	spans_t functions;
	spans_t regions; /* they last for ever in a life that the process outlived */
	struct open_dump dumps[2]; /* the recorded functions, and the process's own names */
};

/* Logs its errors. A dump that is cut short is read up to its last whole record, with a warning. */
int replay__open(struct replay *replay, const struct past_life *life);
/* Reads a function's records. Its name is as the dump has it. Valid until the next call. */
int replay__read(struct replay *replay, const struct span *function, struct jitdump_load *load);
/* Closes the dumps until they are read again: there may be more lives than descriptors. */
void replay__rest(struct replay *replay);
void replay__close(struct replay *replay);

#endif
