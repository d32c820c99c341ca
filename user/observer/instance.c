// SPDX-License-Identifier: BSD-2-Clause
#include "observer/instance.h"

struct instance *instance__find_any(const struct process *process,
				    const struct jit_runtime *runtime)
{
	vec_for_each(instance, &process->instances) {
		if ((*instance)->runtime == runtime)
			return *instance;
	}
	return NULL;
}

struct instance *instance__find(const struct process *process, const struct jit_runtime *runtime)
{
	struct instance *instance = instance__find_any(process, runtime);

	return instance && !instance->failed ? instance : NULL;
}

struct jit *instance__at(struct instance *instance, uint64_t time_ns)
{
	instance->time_ns = time_ns;
	return &instance->jit;
}

bool instance__lacks_probes(const struct instance *instance)
{
	return instance->process->context->kernel && instance->runtime->nr_probes &&
	       !instance->only_reads_frames &&
	       (!instance->jit.probed || audit__has_failed(&instance->audit));
}

bool instance__can_walk(const struct instance *instance)
{
	return instance->runtime->walk && !instance->failed && !instance->only_reads_frames;
}

/* Under --no-probes the next round serves. */
void instance__request_walk(struct instance *instance)
{
	if (instance__can_walk(instance) && !instance->process->context->no_probes)
		instance->walk_at_ns = MIN(instance->walk_at_ns, instance->rested_ns);
}
