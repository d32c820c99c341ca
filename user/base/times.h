/* SPDX-License-Identifier: BSD-2-Clause */
/* Durations and wall-clock times, as users write them. Times are nanoseconds since the epoch. */
#ifndef JITSNOOP_TIMES_H
#define JITSNOOP_TIMES_H

#include "base/util.h"

#define TIME_EXAMPLES "10m, 14:05, '2026-12-26 14:05:30', 2026-12-26T13:05:30Z or @1798290330"

struct time_text {
	char text[32];
};

/* Seconds, or a number with one of ms, s, m, h and d. */
bool duration__parse(const char *text, uint64_t *duration_ns);
/* Any of TIME_EXAMPLES, a date alone or `now`. A time of day is the latest such before `now`. */
bool time__parse(const char *text, uint64_t now, uint64_t *time_ns);
/* In local time, in a form that time__parse() takes. */
struct time_text time__format(uint64_t time_ns);

static inline uint64_t wall_ns(void)
{
	return kernel_clock_ns(CLOCK_REALTIME);
}

#endif
