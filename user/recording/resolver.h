/* SPDX-License-Identifier: BSD-2-Clause */
/* Says which JIT code a sampled address was in, and remembers all that has been asked about. */
#ifndef JITSNOOP_RESOLVER_H
#define JITSNOOP_RESOLVER_H

#include "base/hash.h"
#include "code/jit_source.h"
#include "code/span_index.h"
#include "recording/replay.h"

/* A label is mapped in pieces, and only where there are samples: regions run to gigabytes. */
#define PIECE_SHIFT 16
#define PIECE_BYTES (1ULL << PIECE_SHIFT)

/* One piece of the address space, with the regions whose label was needed in it. */
struct piece {
	UT_hash_handle hh;
	uint64_t number;
	VEC(const struct span *) regions;
};

/* The code of one life by address and time, and which of it has been asked about. */
struct life_index {
	struct replay replay;
	struct span_index functions;
	struct span_index regions;
	bool *function_used;
	struct piece *pieces;
	const struct resolver *resolver;
	char *name; /* of the function read last, if it was shortened */
};

struct known_life {
	const struct past_life *life;
	struct life_index *index; /* NULL until it is first needed */
};

struct resolver {
	struct jit_source source;
	VEC(struct known_life) lives; /* by PID, then by time */
	struct runtime_table runtimes; /* the owner sets these two */
	bool stable_names;

	/* What `source` was asked last: all addresses of a sample have the same. */
	struct {
		uint32_t pid;
		uint64_t time_ns;
		struct life_index *life;
	} asked;
	struct life_index *reading; /* the one life whose dump `source` has open */
};

/* It may be called again, for lives that were added, until the first is sampled. */
void resolver__init(struct resolver *resolver, const struct history *history, const char *boot_id);
void resolver__free(struct resolver *resolver);
/* The life that a PID was in, or had last been seen in, at a time. NULL if it had none. */
struct known_life *resolver__find(struct resolver *resolver, pid_t pid, uint64_t time_ns);
struct life_index *resolver__index(const struct resolver *resolver, struct known_life *known);
/* The two in one. NULL if the PID had no life. */
struct life_index *resolver__index_at(struct resolver *resolver, uint32_t pid, uint64_t time_ns);
/* replay__read(), with the name in the style that is wanted. */
int life_index__read(struct life_index *life, const struct span *function,
		     struct jitdump_load *load);
struct place life_index__resolve(struct life_index *life, uint64_t address, uint64_t time_ns);

#endif
