/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Estimates the inlined calls at each instruction of a function whose positions are sparse.
 *
 * An anchor is an instruction whose scope is known: one that has a position, or a check that leads
 * straight to a slow path that has one. Any other instruction is taken to belong to the anchor that
 * is the fewest instructions away, along the ways that the code can run.
 */
#ifndef JITSNOOP_ANCHORS_H
#define JITSNOOP_ANCHORS_H

#include "base/util.h"
#include "jitsnoop/frames.h"

/* Of one instruction. A scope of 0 is the compiled function, at no known line. */
struct estimate {
	uint32_t offset;
	uint32_t likely;
	uint32_t other; /* that of the nearest anchor in the other direction */
	bool is_exact;
};

typedef VEC(struct estimate) estimates_t;
typedef enum jit_callee (*classify_fn)(void *context, uint64_t callee);

/* The code needs its bytes and its inlining. */
void estimates__make(estimates_t *estimates, const struct jit_code *code, classify_fn classify,
		     void *context);
/* That of the instruction which holds the offset, or NULL. */
const struct estimate *estimates__find(const estimates_t *estimates, uint64_t offset);

#endif
