/* SPDX-License-Identifier: BSD-2-Clause */
/* Reads the health files of recordings. A line that is not whole is passed over, and counted. */
#ifndef JITSNOOP_SAMPLE_LOG_HEALTH_LINES_H
#define JITSNOOP_SAMPLE_LOG_HEALTH_LINES_H

#include "base/json.h"
#include "reports/profile.h"

struct health_line {
	uint64_t time_ns;
	uint32_t pid;
	const char *event;
	json_object *object; /* its texts are not clean */
};

/* The owner sets all but the last. */
struct health_lines {
	/* The lines of one process come in order of time, but only within one file. */
	void (*fn)(struct health_lines *lines, const struct health_line *line);
	uint64_t since_ns, until_ns; /* the second is left out */
	bool wants_earlier_states; /* and ends */
	uint64_t damaged;
};

int health_lines__read(struct health_lines *lines, const char *recording);
/* The object of that key, or an empty one. */
json_object *health_line__compilations(const struct health_line *line);
/* Adds what the profile's processes have compiled and deoptimised during its samples. */
void profile__read_activity(struct profile *profile, const char *recording);

#endif
