/* SPDX-License-Identifier: BSD-2-Clause */
/* Joins a recording and a perf.data into a perf.data with JIT names. */
#ifndef JITSNOOP_EXPORT_H
#define JITSNOOP_EXPORT_H

#include "base/util.h"

struct export_options {
	const char *recording;
	const char *input; /* "-" is standard input */
	const char *output; /* may be the input */
	bool marker;
};

struct export_result {
	uint64_t samples;
	uint64_t unobserved_samples; /* from before or after the recording */
	uint64_t jit_samples;
	uint64_t named_samples;
	uint64_t lost_events;
};

/* Logs its errors, and then leaves every file as it was. */
int export__run(const struct export_options *options, struct export_result *result);
/* Tells the share of JIT samples that have a name. */
void export__summarize(const struct export_result *result);

#endif
