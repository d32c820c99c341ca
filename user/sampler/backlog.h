/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Samples that wait to be unwound. The names and unwind rules of JIT code reach the recording some
 * time after the code has run, so samples are unwound in batches, against the recording as it is
 * then. That is how an export looks code up, so the two agree.
 */
#ifndef JITSNOOP_SAMPLER_BACKLOG_H
#define JITSNOOP_SAMPLER_BACKLOG_H

#include "recording/resolver.h"
#include "sampler/processes.h"
#include "samples.h"
#include "stacks/symbolizer.h"

/* A record of BPF's, and then its stack, in one allocation. */
struct raw_sample {
	uint64_t weight;
	struct sample_record record;
	uint8_t stack[];
};

struct backlog {
	struct processes *processes;
	const char *recording;
	VEC(struct raw_sample *) samples;
	size_t bytes;
	uint64_t due_ns;
	struct resolver resolver;
	struct symbolizer symbolizer;
	struct stack stack;
};

/* Copies a record. `stack` is NULL if the caller is going to fill that in. */
struct raw_sample *raw_sample__new(const struct sample_record *record, const void *stack);

void backlog__init(struct backlog *backlog, struct processes *processes, const char *recording);
/* Takes over the sample. */
void backlog__add(struct backlog *backlog, struct raw_sample *sample);
/* Would it help if the recorder marked its progress now, and not at its next second? */
bool backlog__is_filling(const struct backlog *backlog);
bool backlog__is_full(const struct backlog *backlog);
/*
 * Unwinds and writes the samples that the recording has caught up with, if a batch is due. With
 * `all`, the recording is finished. `pause` is called now and then, and may add samples.
 */
int backlog__unwind(struct backlog *backlog, bool all, void (*pause)(void *), void *context);
void backlog__free(struct backlog *backlog);

#endif
