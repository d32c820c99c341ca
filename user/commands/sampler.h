/* SPDX-License-Identifier: BSD-2-Clause */
/* `perf record` on a scope, as a helper process. These functions log their errors. */
#ifndef JITSNOOP_SAMPLER_H
#define JITSNOOP_SAMPLER_H

#include "commands/child.h"
#include "observer/scope.h"

struct sampler_options {
	const char *frequency;
	VEC(const char *) events;
	const char *call_graph;
};

struct sampler {
	char *perf;
	struct child child;
	int control;
	FILE *messages;
};

int sampler__find_perf(struct sampler *sampler);
/* Returns once perf is sampling. */
int sampler__start(struct sampler *sampler, const struct sampler_options *options,
		   const struct scope *scope, const char *output);
/* Returns once the file is complete. */
int sampler__stop(struct sampler *sampler);
void sampler__free(struct sampler *sampler);

#endif
