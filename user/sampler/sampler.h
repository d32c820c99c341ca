/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Samples a scope with BPF, and writes a perf.data for an export. These functions log their errors.
 */
#ifndef JITSNOOP_SAMPLER_H
#define JITSNOOP_SAMPLER_H

#include "observer/kernel.h"
#include "observer/scope.h"
#include "stacks/natives.h"

/* The kernel's timer goes no faster. */
#define MAX_FREQUENCY 100000

struct sampler_options {
	uint64_t frequency;
	bool with_stacks;
	bool off_cpu; /* waits in place of ticks; it needs stacks */
	const char *recording; /* that is being written */
	const char *output;
};

struct sampler;

/* Does the kernel take the BPF programs? This one does not log. */
int sampler__try_programs(struct kernel *kernel);
/* Loads them, and touches no file. */
int sampler__new(const struct sampler_options *options, struct kernel *kernel,
		 struct sampler **result);
/* Returns once it is sampling, on a thread of its own. */
int sampler__start(struct sampler *sampler, const struct scope *scope);
/* An eventfd. It becomes readable when the recorder should mark its progress, or after an error. */
int sampler__notify_fd(const struct sampler *sampler);
/* Call it then. Gives the error, if any. */
int sampler__check(struct sampler *sampler);
uint64_t sampler__count(const struct sampler *sampler);
void sampler__stop(struct sampler *sampler);
/* Once the recording is finished: unwinds what is left, and completes the file. */
int sampler__finish(struct sampler *sampler);
/* The binaries that it has opened, for an export to take over. */
struct natives *sampler__natives(struct sampler *sampler);
void sampler__free(struct sampler *sampler);

#endif
