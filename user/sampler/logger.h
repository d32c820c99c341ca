/* SPDX-License-Identifier: BSD-2-Clause */
/* Keeps the sampler's samples in a recording, with all of their names. */
#ifndef JITSNOOP_SAMPLER_LOGGER_H
#define JITSNOOP_SAMPLER_LOGGER_H

#include "observer/frames.h"
#include "sample_log/writer.h"
#include "sampler/cgroup_names.h"
#include "sampler/taken.h"
#include "stacks/symbolizer.h"

/* The owner sets the writer's store and period. */
struct sample_logger {
	struct log_writer writer;
	struct cgroup_names cgroups;
	VEC(struct replacement) replacements;
	size_t unfinished; /* samples that are named and not yet added */
	uint64_t told_dropped;
	uint64_t flushed_ns;
};

/* Gives a sample its stack and its thread, whose texts are the symbolizer's. */
void sample_logger__name(struct sample_logger *logger, struct symbolizer *symbolizer,
			 struct taken_sample *sample, const struct stack *stack);
/* Adds a named sample, with the source frames of `reading` unless that is NULL. */
void sample_logger__add(struct sample_logger *logger, struct namer *namer,
			struct taken_sample *sample, const struct frame_reading *reading);
/* Writes what has been added, if it is time to. `dropped` counts from the start. */
void sample_logger__flush(struct sample_logger *logger, uint64_t dropped);
void sample_logger__free(struct sample_logger *logger);

#endif
