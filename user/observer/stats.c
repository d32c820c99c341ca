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
	total->deopts += stats->deopts;
	total->skipped_deopts += stats->skipped_deopts;
}

static json_object *describe_heaps(const struct jit_health *health)
{
	json_object *heaps = json_object_new_array();

	for (const struct jit_heap *heap = health->heaps; heap < health->heaps + JIT_MAX_HEAPS;
	     heap++) {
		json_object *object = heap->capacity_bytes ? json_object_new_object() : NULL;

		if (!object)
			continue;
		json__add_string(object, "name", heap->name);
		json__add_number(object, "used_bytes", heap->used_bytes);
		json__add_number(object, "capacity_bytes", heap->capacity_bytes);
		json__add_number(object, "times_full", heap->times_full);
		json_object_array_add(heaps, object);
	}
	return heaps;
}

void stats__describe_compiler(json_object *object, const struct process_stats *stats)
{
	const struct jit_health *health = &stats->health;
	json_object *runtimes = json_object_new_array();

	for (size_t i = 0; i < MAX_LISTED_RUNTIMES && stats->runtimes[i]; i++)
		json_object_array_add(runtimes, json_object_new_string(stats->runtimes[i]));
	json__add(object, "runtimes", runtimes);
	json__add_string(object, "compiler", jit_compiler__word(health->compiler));
	json__add_string(object, "setting", *health->setting ? health->setting : NULL);
	if (health->sees_deopts)
		json__add(object, "sees_deopts", json_object_new_boolean(true));
	if (health->heaps[0].capacity_bytes)
		json__add(object, "code_heaps", describe_heaps(health));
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
