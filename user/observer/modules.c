// SPDX-License-Identifier: BSD-2-Clause
#include "observer/modules.h"

#include <fnmatch.h>
#include <sys/mman.h>

#include "base/files.h"
#include "base/log.h"
#include "observer/attach.h"
#include "observer/instances.h"
#include "observer/memory.h"
#include "observer/texts.h"
#include "observer/walks.h"

#define MAX_MODULES 256

/* They own their paths. */
typedef VEC(struct jit_mapping) mappings_t;

void modules__request_scan(struct process *process)
{
	if (!process->scan_due)
		process->scan_from_ns = process->time_ns;
	process->scan_due = true;
}

static struct module *add_module(struct process *process, struct file *file, uint64_t bias,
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
	process__report(process,
			&(struct change){ .type = CHANGE_MODULE, .module = &module->public });
	instances__bind(process, module, since_ns);
	binary__trim(module->public.binary);
}

static void bind_modules(struct process *process, uint64_t since_ns)
{
	vec_for_each(module, &process->modules) {
		if (!(*module)->bound && !(*module)->file->incidental)
			bind_module(process, *module, since_ns);
	}
	vec_for_each(module, &process->modules) {
		if (!(*module)->bound && process->is_jit)
			bind_module(process, *module, since_ns);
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
		module = add_module(process, file, hit->ip - (*site)->address, process->time_ns);
		file__put(file);
	}
	if (module && !module->bound)
		bind_module(process, module,
			    process->scan_due ? process->scan_from_ns : process->time_ns);
	return module;
}

static bool is_private_file(const struct jit_mapping *mapping)
{
	return mapping->inode && !mapping->shared;
}

static bool is_data(const struct jit_mapping *mapping)
{
	return !(mapping->prot & PROT_EXEC);
}

/* Keeps what is executable, and the first mapping of a file's data above each. */
static int collect(void *context, const struct jit_mapping *mapping)
{
	mappings_t *found = context;
	struct jit_mapping *kept;

	if (is_data(mapping) && (!is_private_file(mapping) || !found->count ||
				 is_data(&found->items[found->count - 1])))
		return 0;
	kept = vec_add(found);
	*kept = *mapping;
	kept->path = xstrdup(mapping->path);
	return 0;
}

/* Gives a reference, or NULL for a file that holds no runtime. */
static int look_up(struct process *process, const struct jit_mapping *mapping, struct file **file)
{
	__cleanup_close int fd = target__mapped_file(&process->target, mapping);
	const char *name = basename(mapping->path);
	int err = fd < 0 ? fd : catalog__look_up(process->context->catalog, fd, name, file);

	if (err && err != -ENOEXEC && err != -ENOENT && err != -ESRCH && !process->warned_of_file) {
		log_warn("PID %d (%s): cannot read %s: %s; a JIT in it gets only region labels%s",
			 process->pid, process->stats.comm, name, file__explain(err),
			 err == -EPERM && geteuid() ? "; use sudo" : "");
		process->warned_of_file = true;
	}
	return err;
}

/* False if the mapping is JIT memory after all. */
static bool examine_file(struct process *process, const struct jit_mapping *mapping)
{
	struct file *file = NULL;
	uint64_t offset, address;
	int err = look_up(process, mapping, &file);

	if (!err)
		*vec_add(&process->examined) =
			(struct examined){ mapping->start, mapping->end, mapping->inode };
	if (!file)
		return err != -ENOEXEC;
	/* Its probes are attached only once there is JIT code, and by then they are urgent. */
	if (file->incidental)
		probes__preload(&file->probes);
	/* Other parts of its code may be mapped again elsewhere, as V8 does with its builtins. */
	binary__first_code_page(file->binary, &offset, &address);
	if (mapping->offset == offset)
		add_module(process, file, mapping->start - address, process->scanned_ns);
	file__put(file);
	return true;
}

/* Executable memory that no ELF file backs is a JIT's, or else a copy of a file's text. */
static void examine_memory(struct process *process, const struct jit_mapping *mapping,
			   const struct jit_mapping *next_data, bool is_news)
{
	struct jit_mapping copy = *mapping;
	struct file *file = NULL;
	uint64_t bias;

	if (!fnmatch("jit-[0-9]*.dump", basename(mapping->path), 0))
		process__report(process,
				&(struct change){ .type = CHANGE_OWN_DUMP, .mapping = mapping });
	if (is_news)
		memory__add_existing(process, mapping);
	if (!next_data || !texts__find_copy(process, &copy, next_data, &bias) ||
	    look_up(process, next_data, &file) || !file)
		return;
	add_module(process, file, bias, process->scanned_ns);
	attach__refuse_copied(process, file);
	file__put(file);
}

static bool was_examined(const examined_t *earlier, size_t *cursor,
			 const struct jit_mapping *mapping)
{
	while (*cursor < earlier->count && earlier->items[*cursor].start < mapping->start)
		++*cursor;
	return *cursor < earlier->count && earlier->items[*cursor].start == mapping->start &&
	       earlier->items[*cursor].inode == mapping->inode;
}

/* The kernel's own, such as [vdso] and [uprobes], are no JIT's. Named memory may be. */
static bool is_special(const struct jit_mapping *mapping)
{
	return mapping->path[0] == '[' && !starts_with(mapping->path, "[anon") &&
	       strcmp(mapping->path, "[heap]") != 0;
}

static void examine_all(struct process *process, const mappings_t *found)
{
	__cleanup_vec examined_t earlier = take(process->examined, (examined_t){});
	const struct jit_mapping *data = found->items, *end = data + found->count;
	bool lacks_main_thread = process->pid && process->target.tid != process->pid;
	size_t cursor = 0;

	vec_for_each(mapping, found) {
		while (data < end && (data <= mapping || !is_data(data)))
			data++;
		if (is_data(mapping) ||
		    (is_special(mapping) && strcmp(mapping->path, "[vdso]") != 0))
			continue;
		if (is_private_file(mapping) && was_examined(&earlier, &cursor, mapping)) {
			*vec_add(&process->examined) = earlier.items[cursor];
		} else if (!is_special(mapping) &&
			   (!is_private_file(mapping) || !examine_file(process, mapping))) {
			examine_memory(process, mapping, data < end ? data : NULL,
				       is_private_file(mapping) || process->scan_regions);
			continue;
		}
		if (lacks_main_thread)
			texts__add_mapped(process, mapping);
	}
}

static void scan(struct process *process)
{
	__cleanup_vec mappings_t found = {};

	process->scanned_ns = now_ns();
	target__each_mapping(process__target(process), collect, &found);
	/* After an exec that we have yet to hear of, these are another program's mappings. */
	if (read_shared(process->slot->execs) == process->execs && found.count)
		examine_all(process, &found);
	vec_for_each(each, &found)
		free((char *)each->path);
}

static void remove_module(struct process *process, size_t index)
{
	struct module *module = process->modules.items[index];

	if (module->bound) {
		instances__unbind(process, module);
		process__report(process, &(struct change){ .type = CHANGE_MODULE_END,
							   .module = &module->public });
	}
	file__put(module->file);
	free(module);
	process->modules.items[index] = process->modules.items[--process->modules.count];
}

/* A file that was opened for writing has lost its probes, and is examined afresh. */
static void remove_stale_modules(struct process *process)
{
	for (size_t i = process->modules.count; i--;) {
		struct file *file = process->modules.items[i]->file;

		if (!read_shared(file->probes.stale) || !attach__is_live(process, file))
			continue;
		process->time_ns = now_ns();
		remove_module(process, i);
		process->examined.count = 0;
		modules__request_scan(process);
	}
}

uint64_t modules__settle(struct process *process)
{
	uint64_t deadline_ns = NEVER, dead_ns;

	attach__expected(process);
	remove_stale_modules(process);
	dead_ns = attach__replace_dead(process, &deadline_ns);
	if (dead_ns)
		process__lose(process, dead_ns, 0);
	if (now_ns() >= texts__next_scan(process))
		modules__request_scan(process);
	if (process->scan_due) {
		process->time_ns = process->scan_from_ns;
		scan(process);
		process->scan_due = process->scan_regions = false;
	}
	bind_modules(process, process->time_ns);
	if (attach__retry(process, &deadline_ns))
		walks__request_catch_up(process);
	return MIN(deadline_ns, texts__next_scan(process));
}

bool modules__overlap(const struct process *process, uint64_t start, uint64_t end)
{
	vec_for_each(mapping, &process->examined) {
		if (mapping->start < end && start < mapping->end)
			return true;
	}
	return false;
}

void modules__unmap(struct process *process, uint64_t start, uint64_t end)
{
	for (size_t i = process->modules.count; i--;) {
		const struct module *module = process->modules.items[i];

		/* A scan reads the present, so the module may be younger than this event. */
		if (module->code_start < start || module->code_start >= end ||
		    module->seen_ns > process->time_ns)
			continue;
		remove_module(process, i);
		process->examined.count = 0;
		modules__request_scan(process);
	}
}

void modules__fork(struct process *parent, struct process *child)
{
	vec_for_each(mapping, &parent->examined)
		*vec_add(&child->examined) = *mapping;
	vec_for_each(each, &parent->modules) {
		struct module *module =
			add_module(child, (*each)->file, (*each)->public.bias, child->time_ns);

		module->bound = (*each)->bound;
		if (module->bound)
			process__report(child, &(struct change){ .type = CHANGE_MODULE,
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
	vec_free(&process->examined);
	texts__unmap(process, 0, UINT64_MAX);
	process->new_regions = 0;
	process->scan_due = false;
}
