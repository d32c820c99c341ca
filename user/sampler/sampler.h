/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Samples a scope with BPF, and writes a perf.data for an export or the sample files of a
 * recording. These functions log their errors.
 */
#ifndef JITSNOOP_SAMPLER_H
#define JITSNOOP_SAMPLER_H

#include "code/jit_source.h"
#include "recording/recorder.h"
#include "stacks/natives.h"

/* The kernel's timer goes no faster. */
#define MAX_FREQUENCY 100000

struct sampler_options {
	uint64_t frequency;
	bool with_stacks;
	bool off_cpu; /* waits in place of ticks; it needs stacks */
	struct runtime_table runtimes;
	const char
		*output; /* the perf.data. With NULL, samples go to the recorder, and need stacks */
};

struct sampler;

/* Does the kernel take the BPF programs? This one does not log. */
int sampler__try_programs(struct kernel *kernel);
/* Loads them, and adds a sink to the observer. It touches no file. */
int sampler__new(const struct sampler_options *options, struct observer *observer,
		 struct sampler **result);
/* Code is unwound by what this has stored. It is made after the sampler. */
void sampler__use_recorder(struct sampler *sampler, struct recorder *recorder);
/* Returns once it is sampling, on a thread of its own. */
int sampler__start(struct sampler *sampler, const struct scope *scope);
/* An eventfd, which becomes readable once there is an error. */
int sampler__error_fd(const struct sampler *sampler);
int sampler__error(const struct sampler *sampler);
uint64_t sampler__count(const struct sampler *sampler);
uint64_t sampler__dropped(const struct sampler *sampler);
void sampler__stop(struct sampler *sampler);
/* Once the observer has stopped: unwinds what is left, and completes the file. */
int sampler__finish(struct sampler *sampler);
/* The binaries that it has opened, for an export to take over. */
struct natives *sampler__natives(struct sampler *sampler);
void sampler__free(struct sampler *sampler);

#endif
