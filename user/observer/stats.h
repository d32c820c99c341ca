/* SPDX-License-Identifier: BSD-2-Clause */
/* The observer's counters, for each process and in total. */
#ifndef JITSNOOP_STATS_H
#define JITSNOOP_STATS_H

#include "base/json.h"
#include "events.h"
#include "runtimes/health.h"

#define MAX_ENDED_STATS 256
#define MAX_LISTED_RUNTIMES 8
#define CLEAN_COMM_BYTES (4 * COMM_BYTES)

struct process_stats {
	pid_t pid;
	char comm[CLEAN_COMM_BYTES];
	const char *runtimes[MAX_LISTED_RUNTIMES]; /* the unused ones are NULL */
	bool is_jit; /* it has, or has had, a runtime or JIT memory */
	bool ended;
	uint64_t loads;
	uint64_t unloads;
	uint64_t moves;
	uint64_t live_functions;
	uint64_t live_bytes;
	uint64_t exec_mprotects;
	uint64_t probe_hits;
	uint64_t lost;
	uint64_t failed_reads;
	uint64_t zero_filled; /* functions whose bytes could not be had */
	uint64_t deopts;
	uint64_t skipped_deopts; /* those of them that came too fast to be reported */
	struct jit_health health;
};

/* Totals over all JIT processes, and those of them that are live or ended lately. */
struct stats {
	VEC(struct process_stats) processes;
	struct process_stats total;
	uint64_t jit_processes;
	uint64_t untracked;
};

/* What is kept of the processes that have gone. */
struct ended_stats {
	struct process_stats latest[MAX_ENDED_STATS];
	struct process_stats total;
	uint64_t jit_processes;
};

/* Adds `runtimes`, and what is known of `compiler setting sees_deopts code_heaps`. */
void stats__describe_compiler(json_object *object, const struct process_stats *stats);

void ended_stats__add(struct ended_stats *ended, const struct process_stats *process);
/* Starts with the processes that have gone. The caller frees stats->processes. */
void stats__init(struct stats *stats, const struct ended_stats *ended);
void stats__add(struct stats *stats, const struct process_stats *process);

#endif
