/* SPDX-License-Identifier: BSD-2-Clause */
/* Samples, added up by stack, thread and time. Every report reads this. */
#ifndef JITSNOOP_REPORTS_PROFILE_H
#define JITSNOOP_REPORTS_PROFILE_H

#include "stacks/stack_table.h"

enum weight_unit {
	UNIT_CPU_NS,
	UNIT_WAIT_US,
	UNIT_EVENTS, /* of perf's, such as cycles */
};

enum side {
	SIDE_CURRENT,
	SIDE_BASELINE,
	NR_SIDES
};

struct stack_count {
	uint32_t stack; /* never empty */
	uint32_t thread;
	uint64_t side : 1;
	uint64_t bucket : 63; /* its time over `bucket_ns`. 0 in the baseline, and without times */
	uint64_t samples;
	uint64_t weight;
};

/* What one process's JIT did within one of the profile's buckets. */
struct jit_activity {
	uint64_t bucket, pid;
	uint64_t compilations, deopts;
};

/* Times are by the wall clock. */
struct side_totals {
	uint64_t samples, weight;
	uint64_t first_ns, last_ns; /* of its samples */
	uint64_t since_ns, until_ns; /* the window that was asked for; an open end is 0 */
};

/* All zeros is an empty one. What it does not keep is left out as samples are added. */
struct profile {
	/* The owner sets these. */
	bool keeps_lines; /* and the offsets in binaries */
	bool keeps_threads; /* else there is one thread, with no name */
	bool keeps_times;
	bool shows_lines; /* the reports tell a function's lines apart */
	enum weight_unit unit;
	uint64_t tick_weight; /* if it is not 0, every weight is a whole number of such ticks */

	struct stack_table table;
	ID_TABLE(struct stack_count) counts;
	ID_TABLE(struct jit_activity) activity;
	struct side_totals sides[NR_SIDES];
	uint64_t bucket_ns; /* it grows, so that there are at most PROFILE_MAX_BUCKETS */
	size_t coarsened_counts; /* how many there were when it last did so for their sake */
	uint64_t period; /* the least weight of a sample */
	bool periods_differ;
};

#define PROFILE_MAX_BUCKETS 300

static inline bool profile__has_baseline(const struct profile *profile)
{
	return profile->sides[SIDE_BASELINE].samples;
}

uint32_t profile__add_thread(struct profile *profile, const struct thread *thread);
/* Counts one sample of a stack and a thread that are in the profile's table. */
void profile__count(struct profile *profile, enum side side, uint32_t stack, uint32_t thread,
		    uint64_t time_ns, uint64_t weight);
/* For a profile that keeps times, and has all of its samples. */
void profile__add_activity(struct profile *profile, struct jit_activity activity, uint64_t time_ns);
/* Leaves it empty, with the owner's settings. */
void profile__clear(struct profile *profile);

/* The name, or with `shows_lines` `NAME (FILE:LINE)`. The caller frees it. */
char *profile__label(const struct profile *profile, const char *name,
		     const struct location *location);
/* What the reports call a thread. */
const char *thread__label(const struct thread *thread);

#endif
