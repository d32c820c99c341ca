/* SPDX-License-Identifier: BSD-2-Clause */
/* What a built-in runtime can tell of its compiler, besides the code. Plugins do not have this. */
#ifndef JITSNOOP_RUNTIMES_HEALTH_H
#define JITSNOOP_RUNTIMES_HEALTH_H

#include "jitsnoop/frames.h"

#define JIT_MAX_HEAPS 4

/* Compiled code has met what it was not made for, and its frame goes back to the interpreter. */
struct jit_deopt {
	const char *name; /* the function that the runtime's own log names */
	/* If the place is in an inlined function, the one of these that is not `name`. */
	const char *inlined, *inlined_into;
	const char *file;
	uint32_t line;
	const char *reason; /* as the runtime spells it */
};

enum jit_compiler {
	JIT_COMPILER_UNSEEN,
	JIT_COMPILER_ON,
	JIT_COMPILER_OFF, /* by a setting */
	JIT_COMPILER_STOPPED, /* for lack of room */
	NR_JIT_COMPILER_STATES
};

struct jit_heap {
	char name[40];
	uint64_t used_bytes, capacity_bytes;
	uint64_t times_full;
};

/* It has no padding, and the ends of its texts are zeros. */
struct jit_health {
	uint32_t compiler; /* enum jit_compiler */
	uint32_t sees_deopts;
	char setting[40]; /* the option that keeps code from the best tier, or "" */
	struct jit_heap heaps[JIT_MAX_HEAPS]; /* the unused ones have no capacity */
};

/* A function that the runtime will not optimise, as it has more bytecode than it allows. */
struct jit_oversized {
	const char *name;
	uint32_t bytes, limit;
};

/* These copy what they are given. Any text may be NULL, and is made clean. */
void jit_report_deopt(struct jit *jit, const struct jit_deopt *deopt);
void jit_report_oversized(struct jit *jit, const struct jit_oversized *function);
void jit_report_health(struct jit *jit, const struct jit_health *health);

static inline const char *jit_compiler__word(enum jit_compiler state)
{
	static const char *const words[] = { NULL, "on", "off", "stopped" };

	return words[state];
}

#endif
