/* SPDX-License-Identifier: BSD-2-Clause */
/* Call accounting, as a sink of the observer. These functions log their errors. */
#ifndef JITSNOOP_CALLS_H
#define JITSNOOP_CALLS_H

#include "calls/patterns.h"
#include "calls/report.h"
#include "observer/observer.h"

struct calls_options {
	patterns_t patterns;
	const char *log_path;
	size_t ring_bytes;
	bool count_only;
	bool events;
	void (*print)(const char *lines); /* to standard output */
};

struct calls {
	struct sink sink;
	const struct calls_options *options;
	struct kernel *kernel;
	struct calls_bpf *bpf;
	struct sleds *sleds;
	struct stream *stream; /* NULL unless events are wanted */

	/* These are for read_shared(). */
	bool started; /* what is attached from now on may have missed calls */
	bool refused; /* something that matches cannot be counted, and the user has been told */
	bool saw_jit;
	bool saw_sleds;
	bool jit_matched;
	bool sleds_matched;

	pthread_mutex_t lock;
	rows_t rows; /* of the breakpoints that have been taken away */
};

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

/* Says why something is not counted. Before the start, that ends the command. */
#define calls__refuse(calls, ...)              \
	(write_shared((calls)->refused, true), \
	 log_line(read_shared((calls)->started) ? "warning: " : "", __VA_ARGS__))

#endif
