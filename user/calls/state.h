/* SPDX-License-Identifier: BSD-2-Clause */
/* The options and the state that all parts of call accounting share. */
#ifndef JITSNOOP_CALLS_STATE_H
#define JITSNOOP_CALLS_STATE_H

#include "calls/patterns.h"
#include "calls/report.h"
#include "observer/observer.h"

/* x86-64's debug registers. */
#define HARDWARE_BREAKPOINTS 4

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

/* Says why something is not counted. Before the start, that ends the command. */
#define calls__refuse(calls, ...)              \
	(write_shared((calls)->refused, true), \
	 log_line(read_shared((calls)->started) ? "warning: " : "", __VA_ARGS__))

#endif
