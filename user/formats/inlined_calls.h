/* SPDX-License-Identifier: BSD-2-Clause */
/* The inlined calls of one compilation unit, by address. */
#ifndef JITSNOOP_INLINED_CALLS_H
#define JITSNOOP_INLINED_CALLS_H

#include "formats/debug_unit.h"

#define MAX_INLINED_DEPTH 256

/* Calls are numbered from 1, and each comes after its caller. */
struct inlined_call {
	uint32_t caller; /* or 0 in a function that has code of its own */
	uint32_t callee; /* the offset of its entry in .debug_info, or 0 */
	uint32_t file, line; /* of the call */
};

/* The innermost call from this address up to the next, or 0. */
struct inlined_span {
	uint64_t address;
	uint32_t call;
};

/* All zeros is an empty one. */
struct inlined_calls {
	VEC(struct inlined_call) calls;
	VEC(struct inlined_span) spans; /* by ascending address */
	/* Linkers put the functions that they drop at 0, so lines below this may be theirs. */
	uint64_t dropped_end;
};

/* False, and empty, if there are too many calls or the deadline passes. */
bool inlined_calls__read(struct inlined_calls *inlined, struct debug_unit *unit,
			 uint64_t deadline_ns);
void inlined_calls__free(struct inlined_calls *inlined);

#endif
