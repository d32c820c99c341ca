/* SPDX-License-Identifier: BSD-2-Clause */
/* Counts how whole the stacks of a profile are. */
#ifndef JITSNOOP_STACKS_STATS_H
#define JITSNOOP_STACKS_STATS_H

#include "stacks/stack.h"

struct stack_stats {
	uint64_t ends[NR_STACK_ENDS];
	uint64_t jit_stacks; /* those of samples in JIT code */
	uint64_t complete_jit_stacks;
	uint64_t managed_frames; /* compiled or interpreted */
	uint64_t interpreted_frames;
	uint64_t unnamed_frames; /* of the managed ones */
	uint64_t leaves, estimated_leaves;
	size_t deepest;
};

void stack_stats__add(struct stack_stats *stats, const struct stack *stack);

#endif
