/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The perf.data that the sampler writes as it goes: the kernel's records of mappings and threads,
 * and samples with finished call chains. An export reads it like one of perf's, also if it is cut.
 */
#ifndef JITSNOOP_SAMPLER_OUTPUT_H
#define JITSNOOP_SAMPLER_OUTPUT_H

#include "formats/perf_records.h"
#include "stacks/sample.h"

struct sample_file {
	FILE *stream;
	struct perf_data data; /* only its one event is set */
};

/* A `period_ns` of 0 is for waits. These three give the errors of files. */
int sample_file__create(struct sample_file *file, const char *path, uint64_t period_ns,
			bool with_stacks);
int sample_file__flush(struct sample_file *file);
int sample_file__finish(struct sample_file *file, uint64_t dropped);
/* The weight is in ticks, or in microseconds. `stack` is NULL if the file has no stacks. */
void sample_file__add(struct sample_file *file, const struct sample *sample,
		      const struct stack *stack);
void sample_file__close(struct sample_file *file);

#endif
