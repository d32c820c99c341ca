/* SPDX-License-Identifier: BSD-2-Clause */
/* Call accounting, as a sink of the observer. These functions log their errors. */
#ifndef JITSNOOP_CALLS_H
#define JITSNOOP_CALLS_H

#include "calls/state.h"

/* Does the kernel take the BPF programs? This one does not log. */
int calls__try_programs(struct kernel *kernel);
int calls__open(struct calls *calls, const struct calls_options *options,
		struct observer *observer);
/* The first processes are probed. With `must_match`, it is an error if nothing can come of them. */
int calls__start(struct calls *calls, bool must_match);
/* Passes on the events that are waiting. Call it every CALLS_DRAIN_NS if there is a `stream`. */
int calls__drain(struct calls *calls);
/* After the observer has stopped: prints the counts, and completes the log. */
int calls__finish(struct calls *calls, bool json);
/* The cost, and whatever the counts lack. */
void calls__summarize(const struct calls *calls);
/* After the observer has been freed. `calls` may be all zeros. */
void calls__free(struct calls *calls);

#define CALLS_DRAIN_NS (20 * NS_PER_MS)

#endif
