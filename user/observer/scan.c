// SPDX-License-Identifier: BSD-2-Clause
#include "observer/scan.h"

#include <fnmatch.h>
#include <sys/mman.h>

#include "base/files.h"
#include "base/log.h"
#include "observer/attach.h"
#include "observer/instances.h"
#include "observer/memory.h"
#include "observer/modules.h"
#include "observer/texts.h"

/* They own their paths. */
typedef VEC(struct jit_mapping) mappings_t;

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
static int look_up(struct scanner *scanner, struct process *process,
		   const struct jit_mapping *mapping, struct file **file)
{
	__cleanup_close int fd = target__mapped_file(&process->target, mapping);
	const char *name = basename(mapping->path);
	int err = fd < 0 ? fd : catalog__look_up(process->context->catalog, fd, name, file);

	if (err && err != -ENOEXEC && err != -ENOENT && err != -ESRCH && !scanner->warned_of_file) {
		log_warn("PID %d (%s): cannot read %s: %s; a JIT in it gets only region labels%s",
			 process->pid, process->stats.comm, name, file__explain(err),
			 err == -EPERM && geteuid() ? "; use sudo" : "");
		scanner->warned_of_file = true;
	}
	return err;
}

static void add_examined(elf_mappings_t *examined, const struct jit_mapping *mapping)
{
	*vec_add(examined) = (struct elf_mapping){ mapping->start, mapping->end, mapping->inode };
}

/* False if the mapping is JIT memory after all. */
static bool examine_file(struct scanner *scanner, struct process *process,
			 const struct jit_mapping *mapping, elf_mappings_t *examined)
{
	struct file *file = NULL;
	uint64_t offset, address;
	int err = look_up(scanner, process, mapping, &file);

	if (!err)
		add_examined(examined, mapping);
	if (!file)
		return err != -ENOEXEC;
	/* Its probes are attached only once there is JIT code, and by then they are urgent. */
	if (file->incidental && !process->context->no_probes)
		probes__preload(&file->probes);
	/* Other parts of its code may be mapped again elsewhere, as V8 does with its builtins. */
	binary__first_code_page(file->binary, &offset, &address);
	if (mapping->offset == offset)
		modules__add(process, file, mapping->start - address, scanner->scanned_ns);
	file__put(file);
	return true;
}

/* Executable memory that no ELF file backs is a JIT's, or else a copy of a file's text. */
static void examine_memory(struct scanner *scanner, struct process *process,
			   const struct jit_mapping *mapping, const struct jit_mapping *next_data,
			   bool is_news)
{
	struct jit_mapping copy = *mapping;
	struct file *file = NULL;
	uint64_t bias;

	if (!fnmatch("jit-[0-9]*.dump", basename(mapping->path), 0))
		process__report(process, process->scan.from_ns,
				(struct change){ .type = CHANGE_OWN_DUMP, .mapping = mapping });
	if (is_news)
		memory__add_existing(process, mapping, process->scan.from_ns);
	if (!next_data || !texts__find_copy(process, &copy, next_data, &bias) ||
	    look_up(scanner, process, next_data, &file) || !file)
		return;
	modules__add(process, file, bias, scanner->scanned_ns);
	attach__refuse_copied(process, file);
	instances__note_probes(process);
	file__put(file);
}

/* The kernel's own, such as [vdso] and [uprobes], are no JIT's. Named memory may be. */
static bool is_special(const struct jit_mapping *mapping)
{
	return mapping->path[0] == '[' && !starts_with(mapping->path, "[anon") &&
	       strcmp(mapping->path, "[heap]") != 0;
}

static void examine_all(struct scanner *scanner, struct process *process, const mappings_t *found)
{
	const struct jit_mapping *data = found->items, *end = data + found->count;
	bool lacks_main_thread = process->pid && process->target.tid != process->pid;
	elf_mappings_t examined = {};

	vec_for_each(mapping, found) {
		while (data < end && (data <= mapping || !is_data(data)))
			data++;
		if (is_data(mapping) ||
		    (is_special(mapping) && strcmp(mapping->path, "[vdso]") != 0))
			continue;
		if (is_private_file(mapping) && modules__was_examined(process, mapping)) {
			add_examined(&examined, mapping);
		} else if (!is_special(mapping) &&
			   (!is_private_file(mapping) ||
			    !examine_file(scanner, process, mapping, &examined))) {
			examine_memory(scanner, process, mapping, data < end ? data : NULL,
				       is_private_file(mapping) || process->scan.takes_regions);
			continue;
		}
		if (lacks_main_thread)
			texts__add_mapped(process, mapping);
	}
	modules__set_examined(process, examined);
}

static void scan(struct scanner *scanner, struct process *process)
{
	__cleanup_vec mappings_t found = {};

	scanner->scanned_ns = now_ns();
	target__each_mapping(process__target(process), collect, &found);
	/* After an exec that we have yet to hear of, these are another program's mappings. */
	if (found.count && !target__is_in_exec(&process->target, process->is_forked) &&
	    process__latest_execs(process) == process->execs)
		examine_all(scanner, process, &found);
	vec_for_each(each, &found)
		free((char *)each->path);
}

uint64_t scanner__settle(struct scanner *scanner, struct process *process)
{
	struct scan_request *request = &process->scan;
	uint64_t since_ns = process->last_event_ns;

	if (now_ns() >= texts__next_scan(process, scanner->scanned_ns))
		process__request_scan(process, since_ns);
	if (request->is_due) {
		since_ns = request->from_ns;
		scan(scanner, process);
		request->is_due = request->takes_regions = false;
	}
	modules__bind_all(process, since_ns);
	return texts__next_scan(process, scanner->scanned_ns);
}
