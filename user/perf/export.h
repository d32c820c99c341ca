/* SPDX-License-Identifier: BSD-2-Clause */
/* Joins a recording and a perf.data into a perf.data with JIT names. */
#ifndef JITSNOOP_EXPORT_H
#define JITSNOOP_EXPORT_H

#include "perf/survey.h"
#include "reports/report.h"

struct export_options {
	const char *recording;
	const char *input; /* "-" is standard input */
	const char *output; /* may be the input */
	bool marker;
	bool keep_dumps;
	bool prints_hottest;
	bool keeps_earlier; /* an output that exists stays as OUTPUT.old */
	struct runtime_table runtimes;
	struct report_options reports;
	const char *archive; /* or NULL */
	/* A user whom --owner could have given the outputs to, or NULL. */
	const char *could_own;
	/* The binaries that the sampler has opened, to take over, or NULL. */
	struct natives *natives;
};

/* Logs its errors, and then leaves the output, and the file that failed, as they were. */
int export__run(const struct export_options *options, struct survey_result *result);

#endif
