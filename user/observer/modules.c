// SPDX-License-Identifier: BSD-2-Clause
#include "observer/modules.h"

#include "base/search.h"
#include "observer/attach.h"
#include "observer/instances.h"

#define MAX_MODULES 256

struct examined {
	elf_mappings_t mappings;
};

struct module *modules__add(struct process *process, struct file *file, uint64_t bias,
			    uint64_t seen_ns)
{
	struct module *module;
	uint64_t offset, address;

	vec_for_each(known, &process->modules) {
		if ((*known)->file == file && (*known)->public.bias == bias)
			return *known;
	}
	if (process->modules.count == MAX_MODULES)
		return NULL;
	binary__first_code_page(file->binary, &offset, &address);
	module = *vec_add(&process->modules) = xcalloc(1, sizeof(*module));
	module->public = (struct jit_module){ file->binary, bias };
	module->file = file__get(file);
	module->code_start = bias + address;
	module->seen_ns = seen_ns;
	return module;
}

static bool holds_runtime(const struct process *process, const struct file *file)
{
	return memchr(file->detections, JIT_PRESENT, process->context->runtimes.count);
}

static void bind_module(struct process *process, struct module *module, uint64_t since_ns)
{
	module->bound = true;
	process->is_jit |= holds_runtime(process, module->file);
	process__watch(process, module->code_start, PAGE_BYTES);
	attach__file(process, module->file, since_ns);
	process__report(process, since_ns,
			(struct change){ .type = CHANGE_MODULE, .module = &module->public });
	instances__bind(process, module, since_ns);
	binary__trim(module->public.binary);
}

void modules__bind_all(struct process *process, uint64_t since_ns)
{
	vec_for_each(module, &process->modules) {
		if (!(*module)->bound && !(*module)->file->incidental)
			bind_module(process, *module, since_ns);
	}
	vec_for_each(module, &process->modules) {
		if (!(*module)->bound && process->is_jit)
			bind_module(process, *module, since_ns);
		if (!(*module)->bound && process->context->reads_frames &&
		    !take((*module)->bound_for_frames, true))
			instances__bind(process, *module, since_ns);
	}
}

struct module *modules__for_hit(struct process *process, const struct hit_event *hit,
				const struct site **site)
{
	struct module *module = NULL;
	struct file *file;

	vec_for_each(known, &process->modules) {
		*site = probes__site(&(*known)->file->probes, hit->site);
		if (*site && (*known)->public.bias + (*site)->address == hit->ip) {
			module = *known;
			break;
		}
	}
	if (!module && (file = catalog__find_site(process->context->catalog, hit->site))) {
		*site = probes__site(&file->probes, hit->site);
		module = modules__add(process, file, hit->ip - (*site)->address,
				      hit->header.time_ns);
		file__put(file);
	}
	if (module && !module->bound)
		bind_module(process, module,
			    process->scan.is_due ? process->scan.from_ns : hit->header.time_ns);
	return module;
}

static void remove_module(struct process *process, size_t index, uint64_t time_ns)
{
	struct module *module = process->modules.items[index];

	if (module->bound || module->bound_for_frames)
		instances__unbind(process, module, time_ns);
	if (module->bound)
		process__report(
			process, time_ns,
			(struct change){ .type = CHANGE_MODULE_END, .module = &module->public });
	file__put(module->file);
	free(module);
	process->modules.items[index] = process->modules.items[--process->modules.count];
	process->examined->mappings.count = 0;
	process__request_scan(process, time_ns);
}

void modules__remove_stale(struct process *process)
{
	for (size_t i = process->modules.count; i--;) {
		struct file *file = process->modules.items[i]->file;

		if (read_shared(file->probes.stale) && attach__is_live(process, file))
			remove_module(process, i, now_ns());
	}
}

bool modules__are_scanned(const struct process *process)
{
	return process->examined->mappings.count;
}

bool modules__was_examined(const struct process *process, const struct jit_mapping *mapping)
{
	const elf_mappings_t *known = &process->examined->mappings;
	size_t at = vec_count_leading(each, known, each->start < mapping->start);

	return at < known->count && known->items[at].start == mapping->start &&
	       known->items[at].inode == mapping->inode;
}

void modules__set_examined(struct process *process, elf_mappings_t mappings)
{
	vec_free(&process->examined->mappings);
	process->examined->mappings = mappings;
}

bool modules__overlap(const struct process *process, uint64_t start, uint64_t end)
{
	vec_for_each(mapping, &process->examined->mappings) {
		if (mapping->start < end && start < mapping->end)
			return true;
	}
	return false;
}

void modules__unmap(struct process *process, uint64_t start, uint64_t end, uint64_t time_ns)
{
	for (size_t i = process->modules.count; i--;) {
		const struct module *module = process->modules.items[i];

		/* A scan reads the present, so the module may be younger than this event. */
		if (module->code_start >= start && module->code_start < end &&
		    module->seen_ns <= time_ns)
			remove_module(process, i, time_ns);
	}
}

void modules__fork(struct process *parent, struct process *child, uint64_t time_ns)
{
	vec_for_each(mapping, &parent->examined->mappings)
		*vec_add(&child->examined->mappings) = *mapping;
	vec_for_each(each, &parent->modules) {
		struct module *module =
			modules__add(child, (*each)->file, (*each)->public.bias, time_ns);

		module->bound = (*each)->bound;
		module->bound_for_frames = (*each)->bound_for_frames;
		if (module->bound)
			process__report(child, time_ns,
					(struct change){ .type = CHANGE_MODULE,
							 .module = &module->public });
	}
}

void modules__clear(struct process *process)
{
	vec_for_each(module, &process->modules) {
		file__put((*module)->file);
		free(*module);
	}
	vec_free(&process->modules);
	vec_free(&process->examined->mappings);
}

void modules__init(struct process *process)
{
	process->examined = xcalloc(1, sizeof(*process->examined));
}

void modules__free(struct process *process)
{
	modules__clear(process);
	free(process->examined);
}
