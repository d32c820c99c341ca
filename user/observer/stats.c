// SPDX-License-Identifier: BSD-2-Clause
#include "observer/stats.h"

static void add_counts(struct process_stats *total, const struct process_stats *stats)
{
	total->loads += stats->loads;
	total->unloads += stats->unloads;
	total->moves += stats->moves;
	total->exec_mprotects += stats->exec_mprotects;
	total->probe_hits += stats->probe_hits;
	total->lost += stats->lost;
	total->failed_reads += stats->failed_reads;
	total->zero_filled += stats->zero_filled;
}

void ended_stats__add(struct ended_stats *ended, const struct process_stats *process)
{
	add_counts(&ended->total, process);
	if (process->is_jit)
		ended->latest[ended->jit_processes++ % MAX_ENDED_STATS] = *process;
}

void stats__init(struct stats *stats, const struct ended_stats *ended)
{
	uint64_t count = ended->jit_processes;

	*stats = (struct stats){ .total = ended->total, .jit_processes = count };
	for (uint64_t i = count - MIN(count, MAX_ENDED_STATS); i < count; i++)
		*vec_add(&stats->processes) = ended->latest[i % MAX_ENDED_STATS];
}

void stats__add(struct stats *stats, const struct process_stats *process)
{
	add_counts(&stats->total, process);
	if (!process->is_jit)
		return;
	stats->jit_processes++;
	*vec_add(&stats->processes) = *process;
}
