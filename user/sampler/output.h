/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The perf.data that the sampler writes as it goes: the kernel's records of mappings and threads,
 * and samples with finished call chains. An export reads it like one of perf's, also if it is cut.
 */
#ifndef JITSNOOP_SAMPLER_OUTPUT_H
#define JITSNOOP_SAMPLER_OUTPUT_H

#include "formats/perf_records.h"
#include "sampler/cgroup_names.h"
#include "sampler/taken.h"

struct sample_file {
	FILE *stream; /* NULL if the samples go to a recording instead */
	struct perf_data data; /* only its one event is set */
	struct replacement_writer functions;
	struct cgroup_names cgroups;
	uint64_t cgroup_id; /* of the last sample */
	uint64_t scheduler_start, scheduler_end; /* the kernel's code, where waits begin */
};

/* Its data must have the event. These three give the errors of files. */
int sample_file__create(struct sample_file *file, const char *path);
int sample_file__flush(struct sample_file *file);
int sample_file__finish(struct sample_file *file, uint64_t dropped);
/* Its weight is in ticks, or in microseconds. */
void sample_file__add(struct sample_file *file, const struct taken_sample *sample);
void sample_file__close(struct sample_file *file);

#endif
