/* SPDX-License-Identifier: BSD-2-Clause */
/* Java methods as they have been read from the target: names, files and line tables. */
#ifndef JITSNOOP_HOTSPOT_METHODS_H
#define JITSNOOP_HOTSPOT_METHODS_H

#include "base/hash.h"
#include "runtimes/hotspot/layout.h"

struct line_start {
	uint32_t bci;
	uint32_t line;
};

struct method {
	UT_hash_handle hh;
	uint64_t address;
	char *name; /* NULL if no Method could be read there */
	char *file; /* NULL if it has no lines */
	VEC(struct line_start) starts; /* by ascending bytecode index */
	uint64_t bytecodes, nr_bytecodes;
	uint64_t pool_cache; /* that of its class, which lives exactly as long */
	/* For the owner to set: when a sample showed it in use, and when it was read after that. */
	uint64_t used_ns, read_from_ns, read_until_ns;
};

/* By address. All zeros is an empty one. */
struct methods {
	struct method *all;
	size_t bytes;
};

struct method *methods__find(const struct methods *methods, uint64_t address);
/* Reads one that it does not have. The reader's error is left as it was. */
struct method *methods__read(struct methods *methods, const struct layout *layout,
			     struct reader *reader, uint64_t address);
void methods__remove(struct methods *methods, struct method *method);
void methods__clear(struct methods *methods);

/* 0 if there is none. */
uint32_t method__line(const struct method *method, uint32_t bci);

#endif
