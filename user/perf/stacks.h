/* SPDX-License-Identifier: BSD-2-Clause */
/* The call stacks of an export: how whole they are, and the tree that they make. */
#ifndef JITSNOOP_STACKS_H
#define JITSNOOP_STACKS_H

#include "perf/timebase.h"
#include "reports/call_tree.h"
#include "reports/hottest.h"
#include "stacks/unwind.h"

struct stack_stats {
	uint64_t ends[NR_STACK_ENDS];
	uint64_t jit_stacks; /* those of samples in JIT code */
	uint64_t complete_jit_stacks;
	uint64_t managed_frames; /* compiled or interpreted */
	uint64_t interpreted_frames;
	uint64_t other_events; /* samples that the reports leave out */
	size_t deepest;
	size_t dump_bytes;
};

struct stacks {
	struct natives natives;
	struct tasks tasks;
	struct spots spots;
	struct stack stack; /* of the last sample */
	struct stack_stats *stats;
	struct call_tree *tree; /* NULL if none is wanted */
	struct hottest *hottest; /* likewise */
	const struct perf_event_attr *event; /* the one that those two count */
};

/* `stats`, `tree` and `hottest` are set already. Gives the errors of perf_data.h. */
int stacks__open(struct stacks *stacks, struct perf_data *data, struct resolver *resolver,
		 const struct timebase *timebase);
/* Unwinds a sample, and counts it. */
void stacks__add(struct stacks *stacks, const struct viewpoint *view,
		 const struct perf_sample *sample);
void stacks__close(struct stacks *stacks);

#endif
