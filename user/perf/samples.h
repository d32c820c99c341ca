/* SPDX-License-Identifier: BSD-2-Clause */
/* Turns perf's samples into the unwinder's, and their stacks into perf's call chains. */
#ifndef JITSNOOP_PERF_SAMPLES_H
#define JITSNOOP_PERF_SAMPLES_H

#include "formats/perf_records.h"
#include "perf/source_image.h"

typedef VEC(uint64_t) chain_t;

/*
 * Fills in all but the recording's time and the thread's name. The sample points into perf's, and
 * into `kernel_chain`.
 */
void sample__from_perf(struct sample *sample, const struct perf_sample *parsed,
		       chain_t *kernel_chain);
/* Has it a frame that perf can be told of only through a source image? */
bool stack__has_source_frames(const struct stack *stack);
/* The call chain that a sample gets. Its source frames are the image's stand-ins. */
void chain__from_stack(chain_t *chain, const struct perf_sample *parsed, const struct stack *stack,
		       struct source_image *image);

#endif
