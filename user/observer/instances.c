// SPDX-License-Identifier: BSD-2-Clause
#include "observer/instances.h"

#include "observer/attach.h"
#include "observer/code.h"
#include "observer/walks.h"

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
	if (instance->follows_list)
		instance->process->slot->frame_list.size = 0;
	vec_free(&instance->warned);
	free(instance->description);
	free(instance);
}

static bool reads_frames(const struct process *process, const struct jit_runtime *runtime)
{
	return process->context->reads_frames && runtime__frames(runtime)->read;
}

static void bind_runtime(struct process *process, const struct module *module, size_t index,
			 uint64_t since_ns)
{
	const struct jit_runtime *runtime = process->context->runtimes.items[index];
	struct instance *instance =
		instance__find_any(process, runtime) ?: add_instance(process, runtime);

	instance->listed |= module->file->detections[index] == JIT_PRESENT;
	if (instance->failed)
		return;
	instance->only_reads_frames = !module->bound;
	if (reads_frames(process, runtime))
		process->slot->reads_frames = true;
	instance->jit.probed |= attach__is_live(process, module->file);
	if (runtime->bind && runtime->bind(instance__at(instance, since_ns), &module->public)) {
		instance->failed = true;
		instance->walk_at_ns = NEVER;
	} else if (runtime->walk && module->bound) {
		instance->first_walk_from_ns = instance->first_walk_from_ns ?: since_ns;
		instance->walk_at_ns = 0;
		instance->walk_retries = 0;
	}
}

void instances__bind(struct process *process, const struct module *module, uint64_t since_ns)
{
	for (size_t i = 0; i < process->context->runtimes.count; i++) {
		if (module->file->detections[i] != JIT_ABSENT &&
		    (module->bound || reads_frames(process, process->context->runtimes.items[i])))
			bind_runtime(process, module, i, since_ns);
	}
}

/* A runtime may span several modules: it starts again from those that remain. */
void instances__unbind(struct process *process, const struct module *gone, uint64_t time_ns)
{
	for (size_t i = 0; i < process->context->runtimes.count; i++) {
		const struct jit_runtime *runtime = process->context->runtimes.items[i];

		if (gone->file->detections[i] == JIT_ABSENT)
			continue;
		walks__merge(process);
		code__unload_runtime(process, runtime->name, time_ns);
		vec_for_each(instance, &process->instances) {
			if ((*instance)->runtime != runtime)
				continue;
			free_instance(*instance);
			*instance = process->instances.items[--process->instances.count];
		}
		vec_for_each(module, &process->modules) {
			if (*module != gone && (*module)->bound && (*module)->file->detections[i])
				bind_runtime(process, *module, i, time_ns);
		}
	}
}

void instances__note_probes(struct process *process)
{
	const runtimes_t *runtimes = &process->context->runtimes;

	vec_for_each(each, &process->instances) {
		struct instance *instance = *each;

		instance->jit.probed = false;
		for (size_t i = 0; i < runtimes->count; i++) {
			vec_for_each(module, &process->modules)
				instance->jit.probed |= runtimes->items[i] == instance->runtime &&
							(*module)->file->detections[i] &&
							attach__is_live(process, (*module)->file);
		}
	}
}

void instances__fork(struct process *parent, struct process *child, uint64_t time_ns)
{
	vec_for_each(each, &parent->instances) {
		const struct instance *original = *each;
		struct instance *instance = add_instance(child, original->runtime);

		instance->failed = original->failed;
		instance->listed = original->listed;
		instance->jit.probed = original->jit.probed;
		instance->audit.strikes = original->audit.strikes;
		/* What the parent has been warned of is not news. */
		vec_for_each(format, &original->warned)
			*vec_add(&instance->warned) = *format;
	}
	vec_for_each(module, &child->modules) {
		if ((*module)->bound || (*module)->bound_for_frames)
			instances__bind(child, *module, time_ns);
	}
	vec_for_each(each, &child->instances) {
		struct instance *instance = *each;

		if (instance->walk_at_ns != NEVER)
			instance->walk_at_ns = time_ns + CHILD_WALK_DELAY_NS;
		if (!instance->failed && instance->runtime->fork)
			instance->runtime->fork(
				instance__at(instance, time_ns),
				&instance__find_any(parent, instance->runtime)->jit);
	}
}

void instances__clear(struct process *process)
{
	vec_for_each(instance, &process->instances)
		free_instance(*instance);
	vec_free(&process->instances);
	process->slot->reads_frames = false;
}

void instances__tell_executable(struct process *process, uint64_t start, uint64_t size,
				uint64_t time_ns)
{
	rounds__prompt(&process->rounds);
	vec_for_each(each, &process->instances) {
		struct instance *instance = *each;

		if (instance__lacks_probes(instance))
			instance__request_walk(instance);
		audit__note_memory(&instance->audit, time_ns);
		if (!instance->failed && !instance->only_reads_frames &&
		    instance->runtime->executable)
			instance->runtime->executable(instance__at(instance, time_ns), start, size);
	}
}

void instances__tell_unmapped(struct process *process, uint64_t start, uint64_t size,
			      uint64_t time_ns)
{
	vec_for_each(each, &process->instances) {
		if (!(*each)->failed && (*each)->runtime->unmapped)
			(*each)->runtime->unmapped(instance__at(*each, time_ns), start, size);
	}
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
