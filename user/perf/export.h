/* SPDX-License-Identifier: BSD-2-Clause */
/* Joins a recording and a perf.data into a perf.data with JIT names. */
#ifndef JITSNOOP_EXPORT_H
#define JITSNOOP_EXPORT_H

#include "perf/stacks.h"

#define WITHOUT_DEFER "record with `--call-graph fp`, without `defer`"
#define MAX_SHOWN_PATH_BYTES 260

struct export_options {
	const char *recording;
	const char *input; /* "-" is standard input */
	const char *output; /* may be the input */
	bool marker;
	bool keep_dumps;
	bool stable_names;
	bool prints_hottest;
	const runtimes_t *runtimes;
	/* Further outputs, or NULL. For the first two, "-" is standard output. */
	const char *folded;
	const char *flamegraph;
	const char *archive;
};

struct export_result {
	uint64_t samples;
	uint64_t unobserved_samples; /* from before or after the recording */
	uint64_t jit_samples;
	uint64_t named_samples;
	/* Those that the targets' own files have named, and one such file of each kind. */
	uint64_t own_samples[NR_NAME_SOURCES];
	char own_files[NR_NAME_SOURCES][MAX_SHOWN_PATH_BYTES];
	uint64_t lost_events;
	uint64_t lost_by_perf; /* records, most of which are samples */
	bool is_pipe;
	struct stack_stats stacks;
};

/* Logs its errors, and then leaves the output, and the file that failed, as they were. */
int export__run(const struct export_options *options, struct export_result *result);

#endif
