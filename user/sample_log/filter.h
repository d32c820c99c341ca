/* SPDX-License-Identifier: BSD-2-Clause */
/* Which samples a query wants, by their threads and frames. */
#ifndef JITSNOOP_SAMPLE_LOG_FILTER_H
#define JITSNOOP_SAMPLE_LOG_FILTER_H

#include "stacks/stack_table.h"
#include "target/pids.h"

typedef VEC(const char *) patterns_t;

/* A sample must match one of each list that is not empty. All zeros lets every one pass. */
struct sample_filter {
	pids_t pids;
	patterns_t comms, threads, pods, namespaces; /* globs */
	patterns_t containers; /* the starts of IDs */
	patterns_t cgroups; /* paths, each with its subtree */
	patterns_t frames; /* globs for any name in the stack */
};

bool sample_filter__takes_thread(const struct sample_filter *filter, const struct thread *thread);
/* Does a stack pass for holding it? */
bool sample_filter__takes_location(const struct sample_filter *filter,
				   const struct location *location);
void sample_filter__free(struct sample_filter *filter);

#endif
