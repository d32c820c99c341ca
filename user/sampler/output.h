/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The perf.data that the sampler writes as it goes: the kernel's records of mappings and threads,
 * and samples with finished call chains. An export reads it like one of perf's, also if it is cut.
 */
#ifndef JITSNOOP_SAMPLER_OUTPUT_H
#define JITSNOOP_SAMPLER_OUTPUT_H

#include "formats/perf_records.h"
#include "sampler/taken.h"

struct sample_file {
	FILE *stream;
	struct perf_data data; /* only its one event is set */
	struct replacement_writer functions;
	uint64_t scheduler_start, scheduler_end; /* the kernel's code, where waits begin */
};

/* A `period_ns` of 0 is for waits. These three give the errors of files. */
int sample_file__create(struct sample_file *file, const char *path, uint64_t period_ns,
			bool with_stacks);
int sample_file__flush(struct sample_file *file);
int sample_file__finish(struct sample_file *file, uint64_t dropped);
/* Its weight is in ticks, or in microseconds. */
void sample_file__add(struct sample_file *file, const struct taken_sample *sample);
void sample_file__close(struct sample_file *file);

#endif
