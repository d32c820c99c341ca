/* SPDX-License-Identifier: BSD-2-Clause */
/* The clocks that perf.data can be stamped with, as offsets from CLOCK_MONOTONIC. */
#ifndef JITSNOOP_CLOCKS_H
#define JITSNOOP_CLOCKS_H

#include <time.h>

#include "base/util.h"

/* perf's default, which user space cannot read. */
#define CLOCK_PERF (-1)
/* CLOCK_MONOTONIC in the recorder's time namespace, if it was in one. */
#define CLOCK_LOCAL (-2)
#define NR_CLOCKS 6
#define BOOT_ID_LENGTH 36

struct clock_name {
	clockid_t id;
	const char *key;
};

extern const struct clock_name clock_names[NR_CLOCKS];

struct clock_reading {
	uint64_t time_ns;
	int64_t offsets_ns[NR_CLOCKS];
	bool known[NR_CLOCKS];
};

/* Times can be compared only within one boot. The id is empty if it cannot be read. */
void boot_id__read(char id[BOOT_ID_LENGTH + 1]);

struct clock_meter;

/* It works only on the thread that made it. */
struct clock_meter *clock_meter__new(void);
void clock_meter__read(struct clock_meter *meter, struct clock_reading *reading);
void clock_meter__free(struct clock_meter *meter);

#endif
