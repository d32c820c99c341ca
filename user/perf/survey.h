/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Reads a perf.data against a recording: makes each sample's stack, once, and finds the code that
 * the samples refer to. No sample is kept in memory.
 */
#ifndef JITSNOOP_SURVEY_H
#define JITSNOOP_SURVEY_H

#include "perf/input.h"
#include "perf/missing_texts.h"
#include "perf/replacements.h"
#include "perf/samples.h"
#include "reports/hottest.h"
#include "stacks/stats.h"
#include "stacks/symbolizer.h"

#define MAX_SHOWN_PATH_BYTES 260

struct survey_result {
	uint64_t samples;
	uint64_t unobserved_samples; /* from before or after the recording */
	uint64_t jit_samples;
	uint64_t named_samples;
	/* Those that the targets' own files have named, and one such file of each kind. */
	uint64_t own_samples[NR_NAME_SOURCES];
	char own_files[NR_NAME_SOURCES][MAX_SHOWN_PATH_BYTES];
	uint64_t lost_events;
	uint64_t lost_by_perf; /* records, most of which are samples */
	uint64_t other_events; /* samples that the reports leave out */
	size_t dump_bytes; /* the largest that was asked for */
	bool is_pipe;
	bool is_own; /* jitsnoop has taken the samples, and not perf */
	bool is_off_cpu;
	uint64_t dropped_samples; /* by jitsnoop */
	struct stack_stats stacks;
};

struct survey {
	/* The owner sets these, the resolver's options, what the profile keeps, and any natives. */
	struct input *input;
	struct survey_result *result;
	FILE *chains; /* takes the call chains that samples are to get */
	bool keeps_dumps;
	bool keeps_stacks, keeps_hottest;
	struct frame_options frame_options;

	struct history history;
	struct timebase timebase;
	struct resolver resolver;
	struct natives natives;
	struct tasks tasks;
	struct symbolizer symbolizer;
	struct profile profile;
	struct hottest hottest;
	struct source_image image;
	perf_mappings_t texts; /* that the perf.data lacks */

	const struct perf_event_attr *event; /* the one that the profile counts */
	/* perf's closing count, which repeats most of its PERF_RECORD_LOST. */
	uint64_t lost_samples;
	struct replacement_reader replacements;
	struct stack stack;
	chain_t chain;
};

/* Logs its errors. Those of writing `chains` are left in the stream. */
int survey__run(struct survey *survey, const char *recording);
/*
 * Call it for each sample, once `chains` has been rewound and the image written. Gives 1 with the
 * sample's new call chain in `chain`, or 0 if it stays as it is.
 */
int survey__next_chain(struct survey *survey, const struct perf_sample *sample);
void survey__free(struct survey *survey);

#endif
