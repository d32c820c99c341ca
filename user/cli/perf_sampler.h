/* SPDX-License-Identifier: BSD-2-Clause */
/* `perf record` on a scope, as a helper process. These functions log their errors. */
#ifndef JITSNOOP_PERF_SAMPLER_H
#define JITSNOOP_PERF_SAMPLER_H

#include "cli/child.h"
#include "observer/process.h"
#include "observer/scope.h"

#define CALL_GRAPH_AUTO "auto"
#define STACKS_FREQUENCY "99"

struct perf_sampler_options {
	const char *frequency;
	VEC(const char *) events;
	const char *call_graph;
	const runtimes_t *runtimes; /* all that are known */
	uint32_t dump_bytes; /* what those in scope need, or 0 while none has been seen */
};

struct perf_sampler {
	char *perf;
	struct child child;
	pids_t pids; /* that perf has been given */
	pids_t missed; /* that began before perf followed their parents, or just after */
	FILE *messages;
};

/* Has CALL_GRAPH_AUTO serve the runtimes of this process too. */
void perf_sampler_options__add_process(struct perf_sampler_options *options,
				       const struct process_stats *process);
/* The command that samples the scope in that way, for a shell. A `command` replaces the scope. */
char *perf_sampler_options__describe(const struct perf_sampler_options *options,
				     const struct scope *scope, char **command);

int perf_sampler__find_perf(struct perf_sampler *sampler);
/* Fails, in perf's words, if perf does not take the options. */
int perf_sampler__check(struct perf_sampler *sampler, const struct perf_sampler_options *options);
/* Returns once perf is sampling. */
int perf_sampler__start(struct perf_sampler *sampler, const struct perf_sampler_options *options,
			const struct scope *scope, const char *output);
/* Returns once the file is complete. */
int perf_sampler__stop(struct perf_sampler *sampler);
void perf_sampler__free(struct perf_sampler *sampler);

#endif
