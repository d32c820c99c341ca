/* SPDX-License-Identifier: BSD-2-Clause */
/* Converts between a perf.data's clock and the recording's CLOCK_MONOTONIC. */
#ifndef JITSNOOP_TIMEBASE_H
#define JITSNOOP_TIMEBASE_H

#include "formats/perf_data.h"
#include "recording/history.h"

struct clock_pair {
	uint64_t ours_ns;
	uint64_t theirs_ns;
};

struct timebase {
	const char *boot_id; /* only that boot's segments can be compared with the perf.data */
	const struct arch *arch; /* its processor */
	bool is_this_boot;
	uint64_t from_ns, to_ns; /* what those segments span */
	uint64_t ended_wall_ns; /* their end, by the wall clock */
	int64_t wall_offset_ns; /* what that is ahead of ours then */
	VEC(struct clock_pair) pairs; /* none if the clocks are the same */
};

/* Logs why the two cannot be brought together, if so. */
int timebase__open(struct timebase *timebase, const struct history *history,
		   const struct perf_data *data, const char *path);
uint64_t timebase__to_ours(const struct timebase *timebase, uint64_t time_ns);
uint64_t timebase__to_theirs(const struct timebase *timebase, uint64_t time_ns);

#endif
