// SPDX-License-Identifier: BSD-2-Clause
#include "counters/tracker.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>

#include "base/log.h"
#include "counters.skel.h"

/* Each holds a descriptor, and with it the disk space of a file that may have been deleted. */
#define MAX_IDLE_PROGRAMS 256

_Static_assert(NR_COPIED_PARTS == PROFRAW_NAMES, "BPF copies what the file cannot tell");

struct tracker {
	struct counters_bpf *bpf;
	struct hooks hooks;
	pthread_mutex_t lock;
	VEC(struct program *) programs; /* oldest first */
	size_t files_met;
};

#define map_fd(tracker, name) bpf_map__fd((tracker)->bpf->maps.name)

/* How many arguments a tracepoint has, or -1 if this kernel lacks it. */
static int count_arguments(const struct btf *btf, const char *type_name)
{
	int id = btf__find_by_name_kind(btf, type_name, BTF_KIND_TYPEDEF);
	const struct btf_type *pointer;

	if (id < 0)
		return -1;
	pointer = btf__type_by_id(btf, btf__type_by_id(btf, id)->type);
	return btf_vlen(btf__type_by_id(btf, pointer->type)) - 1;
}

/* The change that put sched_process_exit before the freeing of memory gave it `group_dead` too. */
static int choose_hooks(struct counters_bpf *bpf)
{
	struct btf *btf = btf__load_vmlinux_btf();

	if (!btf)
		return -errno;
	bpf->rodata->has_prepare_exec = count_arguments(btf, "btf_trace_sched_prepare_exec") > 0;
	bpf->rodata->has_early_exit = count_arguments(btf, "btf_trace_sched_process_exit") > 1;
	btf__free(btf);
	bpf_program__set_autoload(bpf->progs.on_prepare_exec, bpf->rodata->has_prepare_exec);
	bpf_program__set_autoload(bpf->progs.on_exit, bpf->rodata->has_early_exit);
	bpf_program__set_autoload(bpf->progs.on_signal, !bpf->rodata->has_early_exit);
	bpf_program__set_autoload(bpf->progs.fentry_exit, !bpf->rodata->has_early_exit);
	bpf_program__set_autoload(bpf->progs.fentry_exit_group, !bpf->rodata->has_early_exit);
	bpf_program__set_autoload(bpf->progs.fentry_execve, !bpf->rodata->has_prepare_exec);
	bpf_program__set_autoload(bpf->progs.fentry_execveat, !bpf->rodata->has_prepare_exec);
	bpf_program__set_autoload(bpf->progs.fexit_execve, !bpf->rodata->has_prepare_exec);
	bpf_program__set_autoload(bpf->progs.fexit_execveat, !bpf->rodata->has_prepare_exec);
	return 0;
}

static int start(struct tracker *tracker, struct kernel *kernel)
{
	struct counters_bpf *bpf = tracker->bpf;
	int err = choose_hooks(bpf);

	err = err ?: hooks__select(&tracker->hooks, bpf->obj, kernel->memory.hooks.kind);
	err = err ?: bpf_map__set_max_entries(bpf->maps.pages, bpf->bss->max_pages);
	err = err ?: kernel__share_maps(kernel, bpf->obj);
	err = err ?: counters_bpf__load(bpf);
	err = err ?: counters_bpf__attach(bpf);
	err = err ?: hooks__attach(&tracker->hooks);
	return err ?: kernel__report_exits_last(kernel);
}

int tracker__new(struct kernel *kernel, uint64_t room_bytes, bool copy_at_fork,
		 struct tracker **result)
{
	struct tracker *tracker;
	int err;

	if (!kernel__has_bpf(kernel))
		return log_error(-ENOTSUP, "counters cannot be taken without BPF");
	tracker = xcalloc(1, sizeof(*tracker));
	*tracker = (struct tracker){ counters_bpf__open(), .lock = PTHREAD_MUTEX_INITIALIZER };
	err = tracker->bpf ? 0 : -errno;
	if (tracker->bpf) {
		tracker->bpf->bss->max_pages = room_bytes / PAGE_BYTES;
		tracker->bpf->rodata->page_bytes = page_bytes();
		tracker->bpf->rodata->copy_at_fork = copy_at_fork;
		err = start(tracker, kernel);
	}
	if (!err) {
		*result = tracker;
		return 0;
	}
	tracker__free(tracker);
	return log_error(err, "cannot load the BPF programs for counters: %m; %s",
			 err == -ENOMEM ? "give a smaller --final-size" : "-v tells the details");
}

uint64_t tracker__skipped_runs(const struct tracker *tracker)
{
	return hooks__skipped_runs(&tracker->hooks);
}

static void free_program(struct program *program)
{
	program__close(program);
	free(program);
}

void tracker__free(struct tracker *tracker)
{
	if (!tracker)
		return;
	hooks__detach(&tracker->hooks);
	counters_bpf__destroy(tracker->bpf);
	vec_for_each(program, &tracker->programs)
		free_program(*program);
	vec_free(&tracker->programs);
	free(tracker);
}

/* This and the next two are called with the lock held. */
static struct program *find_program(struct tracker *tracker, const struct file_id *id)
{
	vec_for_each(program, &tracker->programs) {
		if (!memcmp(&(*program)->id, id, sizeof(*id)))
			return *program;
	}
	return NULL;
}

static void evict_idle_programs(struct tracker *tracker)
{
	size_t idle = 0, kept = 0;

	vec_for_each(program, &tracker->programs)
		idle += !(*program)->users;
	vec_for_each(program, &tracker->programs) {
		if ((*program)->users || idle < MAX_IDLE_PROGRAMS) {
			tracker->programs.items[kept++] = *program;
			continue;
		}
		bpf_map_delete_elem(map_fd(tracker, counted_files), &(*program)->id);
		free_program(*program);
		idle--;
	}
	tracker->programs.count = kept;
}

static void add_program(struct tracker *tracker, struct program *program, const char *name, int err)
{
	struct counted_file file = { program->code_offset };

	evict_idle_programs(tracker);
	*vec_add(&tracker->programs) = program;
	add_shared(tracker->files_met, 1);
	for (size_t i = 0; i < NR_COPIED_PARTS; i++) {
		file.parts[i].start = program->layout.sections[i].address - program->code_address;
		file.parts[i].size = program->layout.sections[i].size;
	}
	if (!err)
		err = bpf_map_update_elem(map_fd(tracker, counted_files), &program->id, &file,
					  BPF_ANY);
	if (err) {
		__cleanup_free char *cause = program__explain(program, err);

		log_warn("cannot take the counters of %s: %s", name, cause);
		program__close(program);
		program->refused = true;
	}
}

/* The file is read without the lock, since its disk may stall. Two threads may read one. */
bool tracker__learn(struct tracker *tracker, struct jit_binary *binary, const struct file_id *id)
{
	struct program *program = NULL, *known;
	bool usable;
	int err;

	pthread_mutex_lock(&tracker->lock);
	known = find_program(tracker, id);
	if (!known) {
		pthread_mutex_unlock(&tracker->lock);
		program = xcalloc(1, sizeof(*program));
		program->id = *id;
		err = program__open(program, binary);
		pthread_mutex_lock(&tracker->lock);
		known = find_program(tracker, id);
		if (known)
			free_program(program);
		else
			add_program(tracker, known = program, jit_binary_name(binary), err);
	}
	usable = !known->refused;
	pthread_mutex_unlock(&tracker->lock);
	return usable;
}

struct program *tracker__program(struct tracker *tracker, const struct file_id *id)
{
	struct program *program;

	pthread_mutex_lock(&tracker->lock);
	program = find_program(tracker, id);
	if (program && program->refused)
		program = NULL;
	if (program)
		program->users++;
	pthread_mutex_unlock(&tracker->lock);
	return program;
}

void tracker__put(struct tracker *tracker, struct program *program)
{
	pthread_mutex_lock(&tracker->lock);
	program->users--;
	pthread_mutex_unlock(&tracker->lock);
}

size_t tracker__files_met(struct tracker *tracker)
{
	return read_shared(tracker->files_met);
}

void tracker__adopt(struct tracker *tracker, const struct module_request *request)
{
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = request, .ctx_size_in = sizeof(*request));

	bpf_prog_test_run_opts(bpf_program__fd(tracker->bpf->progs.adopt_module), &run);
}

bool tracker__image(struct tracker *tracker, struct image_key key, struct image *image)
{
	return !bpf_map_lookup_elem(map_fd(tracker, images), &key, image);
}

bool tracker__module(struct tracker *tracker, struct image_key key, uint32_t index,
		     struct tracked_module *module)
{
	return !bpf_map_lookup_elem(map_fd(tracker, modules), &(struct module_key){ key, index },
				    module);
}

#define for_each_page(key, section)                                                   \
	for ((key).address = (section)->address & ~(PAGE_BYTES - 1);                  \
	     (section)->size && (key).address < (section)->address + (section)->size; \
	     (key).address += PAGE_BYTES)

static uint64_t read_section(struct tracker *tracker, struct page_key key,
			     struct profraw_section *section)
{
	uint8_t page[PAGE_BYTES];
	uint64_t missing = 0;

	for_each_page(key, section) {
		uint64_t start = MAX(key.address, section->address);
		uint64_t end = MIN(key.address + PAGE_BYTES, section->address + section->size);

		if (bpf_map_lookup_elem(map_fd(tracker, pages), &key, page))
			missing += end - start;
		else
			memcpy(section->bytes + (start - section->address),
			       page + (start - key.address), end - start);
	}
	return missing;
}

/* Sections share pages, so none is removed until all are read. */
uint64_t tracker__take_pages(struct tracker *tracker, struct page_key key, struct profraw *profile)
{
	uint64_t missing = 0;

	for (enum profraw_part part = 0; part < NR_COPIED_PARTS; part++) {
		struct profraw_section *section = &profile->sections[part];
		uint64_t lacking = section->bytes ? read_section(tracker, key, section) : 0;

		missing += part <= PROFRAW_BITMAP ? lacking : 0;
	}
	for (enum profraw_part part = 0; part < NR_COPIED_PARTS; part++) {
		for_each_page(key, &profile->sections[part])
			bpf_map_delete_elem(map_fd(tracker, pages), &key);
	}
	return missing;
}

void tracker__forget(struct tracker *tracker, struct image_key key)
{
	struct tracked_module module;
	struct image image;

	if (bpf_map_lookup_and_delete_elem(map_fd(tracker, images), &key, &image))
		return;
	for (uint32_t i = 0; i < image.nr_modules; i++) {
		if (!bpf_map_lookup_and_delete_elem(map_fd(tracker, modules),
						    &(struct module_key){ key, i }, &module))
			bpf_map_delete_elem(map_fd(tracker, module_at),
					    &(struct module_key){ key, module.code_start });
	}
}
