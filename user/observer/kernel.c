// SPDX-License-Identifier: BSD-2-Clause
#include "observer/kernel.h"

#include <bpf/bpf.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/log.h"
#include "capture.skel.h"
#include "maps.skel.h"
#include "memory.skel.h"
#include "observer/links.h"
#include "target/target.h"
#include "tasks.skel.h"

#define INITIAL_PIDNS_INO 0xeffffffcU
#define SLOTS_BYTES (MAX_SLOTS * sizeof(struct slot))
#define BTF_PATH "/sys/kernel/btf/vmlinux"

static int print_libbpf(enum libbpf_print_level level, const char *format, va_list args)
{
	return log_verbosity > (level == LIBBPF_DEBUG) ? vfprintf(stderr, format, args) : 0;
}

static int refused(int err, const char *action)
{
	if (err == -EPERM && geteuid())
		return log_error(err, "cannot %s: not running as root; use sudo", action);
	if (access(BTF_PATH, R_OK))
		return log_error(err,
				 "cannot %s: there is no " BTF_PATH
				 "; use a kernel built with CONFIG_DEBUG_INFO_BTF",
				 action);
	return log_error(err,
			 "cannot %s: %m; `jitsnoop check` tells what is lacking, -v the details",
			 action);
}

int kernel__share_maps(struct kernel *kernel, struct bpf_object *object)
{
	struct bpf_map *map;
	int err = 0;

	bpf_object__for_each_map(map, object) {
		struct bpf_map *shared =
			bpf_object__find_map_by_name(kernel->shared->obj, bpf_map__name(map));

		if (shared && !err && !bpf_map__is_internal(map))
			err = bpf_map__reuse_fd(map, bpf_map__fd(shared));
	}
	return err;
}

static int create_maps(struct kernel *kernel, size_t ring_bytes)
{
	kernel->shared = maps_bpf__open();
	if (!kernel->shared)
		return -errno;
	bpf_map__set_max_entries(kernel->shared->maps.events, ring_bytes);
	return maps_bpf__load(kernel->shared);
}

static int load_memory(struct kernel *kernel)
{
	kernel->memory = memory_bpf__open();
	if (!kernel->memory)
		return -errno;
	return kernel__share_maps(kernel, kernel->memory->obj) ?: memory_bpf__load(kernel->memory);
}

static int load_tasks(struct kernel *kernel)
{
	kernel->tasks = tasks_bpf__open();
	if (!kernel->tasks)
		return -errno;
	bpf_program__set_autoload(kernel->tasks->progs.on_cgroup_move,
				  kernel->control->scope == SCOPE_CGROUP);
	return kernel__share_maps(kernel, kernel->tasks->obj) ?: tasks_bpf__load(kernel->tasks);
}

/* Most runtimes need it, and a process that starts later must not wait for the verifier. */
static int load_capture(struct kernel *kernel)
{
	kernel__uprobe_program(kernel, capture_bpf__elf_bytes, "capture", kernel->multi);
	return 0;
}

struct loading {
	int (*load)(struct kernel *kernel);
	struct kernel *kernel;
	pthread_t thread;
	int err;
};

static void *run_loading(void *argument)
{
	struct loading *loading = argument;

	loading->err = loading->load(loading->kernel);
	return NULL;
}

/* libbpf parses the kernel's BTF anew for each object, and then the verifier takes its time. */
static int load_programs(struct kernel *kernel)
{
	struct loading all[] = { { load_memory, kernel },
				 { load_tasks, kernel },
				 { load_capture, kernel } };
	size_t started = 0;
	int err = 0;

	while (!err && started < ARRAY_SIZE(all)) {
		err = -pthread_create(&all[started].thread, NULL, run_loading, &all[started]);
		started += !err;
	}
	for (size_t i = 0; i < started; i++) {
		pthread_join(all[i].thread, NULL);
		err = err ?: all[i].err;
	}
	return err;
}

static void *map_array(const struct bpf_map *map, size_t size)
{
	void *array = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(map), 0);

	return array == MAP_FAILED ? NULL : array;
}

static int set_up(struct kernel *kernel, enum scope_kind scope, size_t ring_bytes,
		  bool classic_links)
{
	struct stat pidns;
	int err = create_maps(kernel, ring_bytes);

	if (err)
		return refused(err, "load the BPF programs");
	kernel->control = map_array(kernel->shared->maps.control, sizeof(struct control));
	kernel->slots = map_array(kernel->shared->maps.slots, SLOTS_BYTES);
	if (!kernel->control || !kernel->slots)
		return refused(-errno, "map the BPF counters");
	if (stat("/proc/self/ns/pid", &pidns))
		return log_error(-errno, "cannot read /proc/self/ns/pid: %m");
	kernel->control->scope = scope;
	kernel->control->self_pid = getpid();
	kernel->control->pidns_ino = pidns.st_ino == INITIAL_PIDNS_INO ? 0 : pidns.st_ino;
	kernel->control->ring_bytes = ring_bytes;
	kernel->multi = !classic_links && links__multi_works();
	err = load_programs(kernel);
	if (err)
		return refused(err, "load the BPF programs");
	err = tasks_bpf__attach(kernel->tasks) ?: memory_bpf__attach(kernel->memory);
	return err ? refused(err, "attach to the kernel's tracepoints") : 0;
}

int kernel__open(enum scope_kind scope, size_t ring_bytes, bool classic_links,
		 struct kernel **result)
{
	struct kernel *kernel = xcalloc(1, sizeof(*kernel));
	int err;

	libbpf_set_print(print_libbpf);
	pthread_mutex_init(&kernel->identify_lock, NULL);
	pthread_mutex_init(&kernel->objects_lock, NULL);
	err = set_up(kernel, scope, ring_bytes, classic_links);
	if (err)
		kernel__close(kernel);
	else
		*result = kernel;
	return err;
}

void kernel__detach(struct kernel *kernel)
{
	memory_bpf__detach(kernel->memory);
	tasks_bpf__detach(kernel->tasks);
}

void kernel__close(struct kernel *kernel)
{
	if (!kernel)
		return;
	vec_for_each(loaded, &kernel->uprobe_objects)
		bpf_object__close(loaded->object);
	vec_free(&kernel->uprobe_objects);
	if (kernel->control)
		munmap(kernel->control, sizeof(struct control));
	if (kernel->slots)
		munmap(kernel->slots, SLOTS_BYTES);
	tasks_bpf__destroy(kernel->tasks);
	memory_bpf__destroy(kernel->memory);
	maps_bpf__destroy(kernel->shared);
	free(kernel);
}

/* A tracepoint runs its programs in the order in which they were attached. */
int kernel__report_exits_last(struct kernel *kernel)
{
	bpf_link__destroy(kernel->tasks->links.on_exit);
	kernel->tasks->links.on_exit = bpf_program__attach(kernel->tasks->progs.on_exit);
	return kernel->tasks->links.on_exit ? 0 : -errno;
}

int kernel__ring_fd(const struct kernel *kernel)
{
	return bpf_map__fd(kernel->shared->maps.events);
}

static bool is_alive(pid_t pid)
{
	struct target target;
	int err = target__open(&target, pid);

	target__close(&target);
	return err != -ESRCH;
}

int kernel__admit(struct kernel *kernel, pid_t pid)
{
	int by_pid = bpf_map__fd(kernel->shared->maps.slot_of_pid), err;
	uint32_t index;

	if (bpf_map_lookup_and_delete_elem(bpf_map__fd(kernel->shared->maps.free_slots), NULL,
					   &index))
		index = add_shared(kernel->control->next_slot, 1);
	if (index >= MAX_SLOTS) {
		add_shared(kernel->control->untracked, 1);
		return -ENOSPC;
	}
	kernel->slots[index].pid = kernel->slots[index].anchor_tid = pid;
	err = bpf_map_update_elem(by_pid, &pid, &index, BPF_NOEXIST);
	/* If it ends from here on, BPF removes it and sends the event. */
	if (!err && !is_alive(pid) && !bpf_map_delete_elem(by_pid, &pid))
		err = -ESRCH;
	if (err)
		kernel__release_slot(kernel, index);
	return err ?: (int)index;
}

void kernel__release_slot(struct kernel *kernel, uint32_t index)
{
	struct slot *slot = &kernel->slots[index];

	memset(&slot->pid, 0, sizeof(*slot) - offsetof(struct slot, pid));
	bpf_map_update_elem(bpf_map__fd(kernel->shared->maps.free_slots), NULL, &index, BPF_ANY);
}

int kernel__identify(struct kernel *kernel, int fd, struct file_id *id)
{
	/* The page is never touched, so nothing of the file is loaded. */
	void *page = mmap(NULL, PAGE_BYTES, PROT_NONE, MAP_PRIVATE, fd, 0);
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &page, .ctx_size_in = sizeof(page));
	int err = 0;

	if (page == MAP_FAILED)
		return -errno;
	pthread_mutex_lock(&kernel->identify_lock);
	/* The program finds nothing while another of our threads is changing the address space. */
	for (int tries = 0; tries < 1000; tries++) {
		err = bpf_prog_test_run_opts(bpf_program__fd(kernel->tasks->progs.identify_file),
					     &run);
		if (err || !run.retval)
			break;
		usleep(100);
	}
	*id = kernel->tasks->bss->identified;
	pthread_mutex_unlock(&kernel->identify_lock);
	munmap(page, PAGE_BYTES);
	return !err && run.retval ? -EBUSY : err;
}

void kernel__mark_quiet(struct kernel *kernel, const struct file_id *id)
{
	bpf_map_update_elem(bpf_map__fd(kernel->shared->maps.quiet_files), id, &(uint32_t){ 1 },
			    BPF_ANY);
}

static struct bpf_object *load_uprobe_object(struct kernel *kernel, elf_bytes_fn bytes, bool multi)
{
	size_t size;
	const void *elf = bytes(&size);
	struct bpf_object *object = bpf_object__open_mem(elf, size, NULL);
	int err = object ? 0 : -errno;
	__cleanup_free char *action = NULL;

	if (object && multi)
		links__prepare_multi(object);
	err = err ?: kernel__share_maps(kernel, object) ?: bpf_object__load(object);
	if (!err)
		return object;
	if (object)
		action = xasprintf("load the BPF program %s",
				   bpf_program__name(bpf_object__next_program(object, NULL)));
	refused(err, action ?: "load a uprobe program");
	bpf_object__close(object);
	return NULL;
}

struct bpf_program *kernel__uprobe_program(struct kernel *kernel, elf_bytes_fn bytes,
					   const char *name, bool multi)
{
	struct uprobe_object *found = NULL;
	struct bpf_program *program;

	pthread_mutex_lock(&kernel->objects_lock);
	vec_for_each(loaded, &kernel->uprobe_objects) {
		if (loaded->bytes == bytes && loaded->multi == multi)
			found = loaded;
	}
	if (!found) {
		found = vec_add(&kernel->uprobe_objects);
		*found = (struct uprobe_object){ bytes, multi,
						 load_uprobe_object(kernel, bytes, multi) };
	}
	program = found->object ? bpf_object__find_program_by_name(found->object, name) : NULL;
	pthread_mutex_unlock(&kernel->objects_lock);
	return program;
}

int kernel__configure_site(struct kernel *kernel, uint32_t site, const union site_config *config)
{
	int fd = bpf_map__fd(kernel->shared->maps.sites);

	return config ? bpf_map_update_elem(fd, &site, config, BPF_ANY)
		      : bpf_map_delete_elem(fd, &site);
}
