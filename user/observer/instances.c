// SPDX-License-Identifier: BSD-2-Clause
#include "observer/instances.h"

#include "observer/attach.h"
#include "observer/code.h"

#define REST_PER_WALK_TIME 9
#define MIN_REST_NS (10 * NS_PER_MS)
#define REPAIR_REST_NS (100 * NS_PER_MS)
#define FIRST_RETRY_NS (5 * NS_PER_MS)
#define MAX_RETRY_DOUBLINGS 8
#define RETRIES_BEFORE_WARNING 30
/* How often a runtime is walked when its probes could not be attached. */
#define UNPROBED_WALK_NS NS_PER_SEC
/* Most children exec at once, and are not worth a walk. */
#define CHILD_WALK_DELAY_NS (20 * NS_PER_MS)

static struct instance *find_any(const struct process *process, const struct jit_runtime *runtime)
{
	vec_for_each(instance, &process->instances) {
		if ((*instance)->runtime == runtime)
			return *instance;
	}
	return NULL;
}

struct instance *instances__find(const struct process *process, const struct jit_runtime *runtime)
{
	struct instance *instance = find_any(process, runtime);

	return instance && !instance->failed ? instance : NULL;
}

static struct instance *add_instance(struct process *process, const struct jit_runtime *runtime)
{
	struct instance *instance = xcalloc(1, sizeof(*instance));

	instance->runtime = runtime;
	instance->process = process;
	instance->walk_at_ns = NEVER;
	return *vec_add(&process->instances) = instance;
}

static void free_instance(struct instance *instance)
{
	if (instance->runtime->free && instance->jit.state)
		instance->runtime->free(&instance->jit);
	vec_free(&instance->warned);
	free(instance->description);
	free(instance);
}

static void bind_runtime(struct process *process, const struct module *module, size_t index,
			 uint64_t since_ns)
{
	const struct jit_runtime *runtime = process->context->runtimes.items[index];
	struct instance *instance = find_any(process, runtime) ?: add_instance(process, runtime);

	instance->listed |= module->file->detections[index] == JIT_PRESENT;
	if (instance->failed)
		return;
	instance->jit.probed |= attach__is_live(process, module->file);
	if (runtime->bind && runtime->bind(&instance->jit, &module->public)) {
		instance->failed = true;
		instance->walk_at_ns = NEVER;
	} else if (runtime->walk) {
		instance->first_walk_from_ns = instance->first_walk_from_ns ?: since_ns;
		instance->walk_at_ns = 0;
		instance->walk_retries = 0;
	}
}

void instances__bind(struct process *process, const struct module *module, uint64_t since_ns)
{
	for (size_t i = 0; i < process->context->runtimes.count; i++) {
		if (module->file->detections[i] != JIT_ABSENT)
			bind_runtime(process, module, i, since_ns);
	}
}

/* A runtime may span several modules: it starts again from those that remain. */
void instances__unbind(struct process *process, const struct module *gone)
{
	for (size_t i = 0; i < process->context->runtimes.count; i++) {
		const struct jit_runtime *runtime = process->context->runtimes.items[i];

		if (gone->file->detections[i] == JIT_ABSENT)
			continue;
		code__unload_runtime(process, runtime);
		vec_for_each(instance, &process->instances) {
			if ((*instance)->runtime != runtime)
				continue;
			free_instance(*instance);
			*instance = process->instances.items[--process->instances.count];
		}
		vec_for_each(module, &process->modules) {
			if (*module != gone && (*module)->bound && (*module)->file->detections[i])
				bind_runtime(process, *module, i, process->time_ns);
		}
	}
}

void instances__fork(struct process *parent, struct process *child)
{
	vec_for_each(each, &parent->instances) {
		const struct instance *original = *each;
		struct instance *instance = add_instance(child, original->runtime);

		instance->failed = original->failed;
		instance->listed = original->listed;
		instance->jit.probed = original->jit.probed;
		/* What the parent has been warned of is not news. */
		vec_for_each(format, &original->warned)
			*vec_add(&instance->warned) = *format;
	}
	vec_for_each(module, &child->modules) {
		if ((*module)->bound)
			instances__bind(child, *module, child->time_ns);
	}
	vec_for_each(each, &child->instances) {
		struct instance *instance = *each;

		if (instance->walk_at_ns != NEVER)
			instance->walk_at_ns = child->time_ns + CHILD_WALK_DELAY_NS;
		if (!instance->failed && instance->runtime->fork)
			instance->runtime->fork(&instance->jit,
						&find_any(parent, instance->runtime)->jit);
	}
}

void instances__clear(struct process *process)
{
	vec_for_each(instance, &process->instances)
		free_instance(*instance);
	vec_free(&process->instances);
}

void instance__request_walk(struct instance *instance)
{
	if (instance->runtime->walk && !instance->failed)
		instance->walk_at_ns = MIN(instance->walk_at_ns, instance->rested_ns);
}

void instances__request_repair(struct process *process)
{
	vec_for_each(each, &process->instances) {
		struct instance *instance = *each;

		instance->first_walk_from_ns = 0;
		instance->rested_ns =
			MAX(instance->rested_ns, instance->jit.last_walk_ns + REPAIR_REST_NS);
		instance->jit.last_walk_ns = 0;
		instance__request_walk(instance);
	}
}

static bool lacks_its_probes(const struct instance *instance)
{
	return instance->process->context->kernel && instance->runtime->nr_probes &&
	       !instance->jit.probed;
}

void instances__tell_executable(struct process *process, uint64_t start, uint64_t size)
{
	vec_for_each(each, &process->instances) {
		struct instance *instance = *each;

		if (lacks_its_probes(instance))
			instance__request_walk(instance);
		if (!instance->failed && instance->runtime->executable)
			instance->runtime->executable(&instance->jit, start, size);
	}
}

void instances__tell_unmapped(struct process *process, uint64_t start, uint64_t size)
{
	vec_for_each(each, &process->instances) {
		if (!(*each)->failed && (*each)->runtime->unmapped)
			(*each)->runtime->unmapped(&(*each)->jit, start, size);
	}
}

static void after_failed_walk(struct instance *instance, int err)
{
	if (err == -EAGAIN) {
		instance->walk_at_ns = now_ns() + (FIRST_RETRY_NS << MIN(instance->walk_retries,
									 MAX_RETRY_DOUBLINGS));
		instance->walk_at_ns = MAX(instance->walk_at_ns, instance->rested_ns - MIN_REST_NS);
		if (++instance->walk_retries == RETRIES_BEFORE_WARNING)
			jit_warn(&instance->jit,
				 "its earlier code still cannot be read; trying on");
	} else if (err != -ESRCH && err != -ECANCELED && !instance->warned.count) {
		jit_warn(&instance->jit, "cannot read its earlier code: %s", strerror(-err));
	}
}

static void walk(struct instance *instance)
{
	struct process *process = instance->process;
	struct merge *merge = &process->merge;
	uint64_t began_ns = now_ns(), cpu_ns = kernel_clock_ns(CLOCK_THREAD_CPUTIME_ID), ended_ns;
	int result;

	process->time_ns = began_ns;
	merge->valid_from_ns = instance->first_walk_from_ns
				       ? MAX(instance->first_walk_from_ns, process->last_retired_ns)
				       : began_ns;
	instance->walk_at_ns = NEVER;
	instance->walk_error = 0;
	merge->walking = instance;
	result = instance->runtime->walk(&instance->jit);
	merge->walking = NULL;
	ended_ns = now_ns();
	/* By the wall clock, a busy machine would put the next walk off for seconds. */
	cpu_ns = kernel_clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;

	/* A walk that could not read to its end may look complete to the runtime. */
	result = instance->walk_error ?: result;
	instance->walk_complete = result == JIT_WALK_COMPLETE;
	instance->rested_ns = ended_ns + MAX(MIN_REST_NS, cpu_ns * REST_PER_WALK_TIME);
	if (instance->walk_at_ns != NEVER)
		instance->walk_at_ns = instance->rested_ns;
	if (result != -EAGAIN) {
		instance->first_walk_from_ns = 0;
		instance->jit.last_walk_ns = began_ns;
	}
	if (result < 0)
		after_failed_walk(instance, result);
	else if (lacks_its_probes(instance) && instance->walk_at_ns == NEVER)
		instance->walk_at_ns = MAX(instance->rested_ns, ended_ns + UNPROBED_WALK_NS);
}

static void run_walks(struct process *process)
{
	uint64_t now = now_ns();

	vec_for_each(runtime, &process->context->runtimes) {
		struct instance *instance = find_any(process, *runtime);

		if (!instance || instance->walk_at_ns > now)
			continue;
		if (!process->merge.found)
			code__open_merge(process);
		walk(instance);
	}
	if (!process->merge.found)
		return;
	vec_for_each(module, &process->modules)
		binary__trim((*module)->public.binary);
	code__set_barrier(process);
}

static uint64_t run_tick(struct instance *instance)
{
	uint64_t now = now_ns();

	if (instance->failed || !instance->runtime->tick || !instance->jit.tick_ms) {
		instance->tick_at_ns = 0;
		return NEVER;
	}
	if (instance->tick_at_ns && instance->tick_at_ns <= now) {
		instance->process->time_ns = now;
		instance->runtime->tick(&instance->jit);
	}
	if (instance->tick_at_ns <= now)
		instance->tick_at_ns = NEVER;
	if (instance->jit.tick_ms)
		instance->tick_at_ns =
			MIN(instance->tick_at_ns, now + instance->jit.tick_ms * NS_PER_MS);
	return instance->tick_at_ns;
}

uint64_t instances__run_due(struct process *process)
{
	uint64_t deadline = NEVER;

	vec_for_each(instance, &process->instances) {
		uint64_t next_tick = run_tick(*instance);

		deadline = MIN(deadline, next_tick);
	}
	if (!process->merge.found)
		run_walks(process);
	/* An open merge waits for events, which bring the next turn. */
	vec_for_each(instance, &process->instances) {
		if (!process->merge.found)
			deadline = MIN(deadline, (*instance)->walk_at_ns);
	}
	return deadline;
}

bool instances__are_walking(const struct process *process)
{
	vec_for_each(each, &process->instances) {
		const struct instance *instance = *each;

		if (instance->walk_at_ns != NEVER && !instance->rested_ns)
			return true;
	}
	return process->merge.found;
}

void instances__list(const struct process *process, const char *names[MAX_LISTED_RUNTIMES])
{
	vec_for_each(each, &process->instances) {
		const char *name = (*each)->runtime->name;
		size_t i = 0;

		while (i < MAX_LISTED_RUNTIMES && names[i] && names[i] != name)
			i++;
		if (i < MAX_LISTED_RUNTIMES && (*each)->listed)
			names[i] = name;
	}
}
