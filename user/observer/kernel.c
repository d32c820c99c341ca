// SPDX-License-Identifier: BSD-2-Clause
#include "observer/kernel.h"

#include <bpf/bpf.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/log.h"
#include "capture.skel.h"
#include "maps.skel.h"
#include "observer/links.h"
#include "target/target.h"
#include "tasks.skel.h"

#define INITIAL_PIDNS_INO 0xeffffffcU
#define SLOTS_BYTES (MAX_SLOTS * sizeof(struct slot))
#define WITHOUT_BPF "`record` and `profile` work without BPF under --no-probes"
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
				 "; use a kernel built with CONFIG_DEBUG_INFO_BTF. " WITHOUT_BPF,
				 action);
	return log_error(
		err,
		"cannot %s: %m; `jitsnoop check` tells what is lacking, -v the details. " WITHOUT_BPF,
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

static int share_maps(void *kernel, struct bpf_object *object)
{
	return kernel__share_maps(kernel, object);
}

static int load_memory(struct kernel *kernel)
{
	enum hook_kind kind, last;
	int err = hook_kinds__allowed(&kind, &last);

	for (; !err && kind <= last; kind++) {
		int refusal = memory_hooks__attach(&kernel->memory, kind, share_maps, kernel);

		if (!refusal || kind == last)
			return refusal;
		log_debug("no %s on system calls: %s", hook_kind__name(kind), strerror(-refusal));
	}
	return err;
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
	if (!kernel->options.no_probes)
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

/* Sets `action` to what it does, for the message if that fails. */
static int set_up(struct kernel *kernel, const char **action)
{
	const struct kernel_options *options = &kernel->options;
	struct stat pidns;
	int err = create_maps(kernel, options->ring_bytes);

	*action = "load the BPF programs";
	if (err)
		return err;
	kernel->control = map_array(kernel->shared->maps.control, sizeof(struct control));
	kernel->slots = map_array(kernel->shared->maps.slots, SLOTS_BYTES);
	if (!kernel->control || !kernel->slots || stat("/proc/self/ns/pid", &pidns))
		return -errno;
	kernel->control->scope = options->scope;
	kernel->control->self_pid = getpid();
	kernel->control->pidns_ino = pidns.st_ino == INITIAL_PIDNS_INO ? 0 : pidns.st_ino;
	kernel->control->ring_bytes = options->ring_bytes;
	kernel->multi = !options->classic_links && !options->no_probes && links__multi_works();
	err = load_programs(kernel);
	if (err)
		return err;
	*action = "attach to the kernel's tracepoints";
	return tasks_bpf__attach(kernel->tasks);
}

static struct kernel *new_kernel(const struct kernel_options *options)
{
	struct kernel *kernel = xcalloc(1, sizeof(*kernel));

	kernel->options = *options;
	pthread_mutex_init(&kernel->identify_lock, NULL);
	pthread_mutex_init(&kernel->objects_lock, NULL);
	return kernel;
}

static struct kernel *open_without_bpf(const struct kernel_options *options)
{
	struct kernel *kernel = new_kernel(options);

	kernel->control = xcalloc(1, sizeof(struct control));
	kernel->slots = xcalloc(1, SLOTS_BYTES);
	kernel->control->scope = options->scope;
	return kernel;
}

int kernel__open(const struct kernel_options *options, struct kernel **result)
{
	enum hook_kind first, last;
	struct kernel *kernel;
	const char *action;
	int err = hook_kinds__allowed(&first, &last);

	if (err)
		return err;
	libbpf_set_print(print_libbpf);
	kernel = new_kernel(options);
	err = set_up(kernel, &action);
	if (!err) {
		*result = kernel;
		return 0;
	}
	kernel__close(kernel);
	if (first == last)
		return log_error(err, "cannot use %s on system calls: %m; unset " HOOKS_VARIABLE,
				 hook_kind__name(first));
	if (!options->no_probes || geteuid())
		return refused(err, action);
	log_warn("cannot %s: %s; processes are found by reading /proc, so short ones are missed",
		 action, strerror(-err));
	*result = open_without_bpf(options);
	return 0;
}

void kernel__detach(struct kernel *kernel)
{
	hooks__detach(&kernel->memory.hooks);
	if (kernel->tasks)
		tasks_bpf__detach(kernel->tasks);
}

static void free_array(const struct kernel *kernel, void *array, size_t size)
{
	if (!kernel__has_bpf(kernel))
		free(array);
	else if (array)
		munmap(array, size);
}

void kernel__close(struct kernel *kernel)
{
	if (!kernel)
		return;
	vec_for_each(loaded, &kernel->uprobe_objects)
		bpf_object__close(loaded->object);
	vec_free(&kernel->uprobe_objects);
	free_array(kernel, kernel->control, sizeof(struct control));
	free_array(kernel, kernel->slots, SLOTS_BYTES);
	tasks_bpf__destroy(kernel->tasks);
	memory_hooks__free(&kernel->memory);
	maps_bpf__destroy(kernel->shared);
	free(kernel);
}

/* As count_loss() in bpf/ring.h. */
static void count_loss(void *argument, uint32_t index, uint32_t pid, uint64_t since_ns)
{
	struct kernel *kernel = argument;
	uint32_t end = pid ? index + 1 : read_shared(kernel->control->next_slot);

	for (; index < MIN(end, MAX_SLOTS); index++) {
		struct slot *slot = &kernel->slots[index];

		if (!read_shared(slot->pid) || (pid && read_shared(slot->pid) != pid))
			continue;
		if (!read_shared(slot->lost_since_ns))
			write_shared(slot->lost_since_ns, since_ns);
		add_shared(slot->lost, 1);
		add_shared(kernel->control->lost, 1);
	}
}

void kernel__find_losses(struct kernel *kernel)
{
	if (memory_hooks__may_miss(&kernel->memory))
		memory_hooks__find_losses(&kernel->memory, count_loss, kernel);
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

static uint32_t take_free_slot(struct kernel *kernel)
{
	uint32_t index = 0;

	if (kernel__has_bpf(kernel)) {
		if (!bpf_map_lookup_and_delete_elem(bpf_map__fd(kernel->shared->maps.free_slots),
						    NULL, &index))
			return index;
	} else {
		for (; index < MIN(kernel->control->next_slot, MAX_SLOTS); index++) {
			if (!kernel->slots[index].pid)
				return index;
		}
	}
	return add_shared(kernel->control->next_slot, 1);
}

static int tell_bpf_of_slot(struct kernel *kernel, pid_t pid, uint32_t index)
{
	int by_pid = bpf_map__fd(kernel->shared->maps.slot_of_pid);
	int err = bpf_map_update_elem(by_pid, &pid, &index, BPF_NOEXIST);

	/* If it ends from here on, BPF removes it and sends the event. */
	return !err && !is_alive(pid) && !bpf_map_delete_elem(by_pid, &pid) ? -ESRCH : err;
}

int kernel__admit(struct kernel *kernel, pid_t pid)
{
	uint32_t index = take_free_slot(kernel);
	int err;

	if (index >= MAX_SLOTS) {
		add_shared(kernel->control->untracked, 1);
		return -ENOSPC;
	}
	kernel->slots[index].pid = kernel->slots[index].anchor_tid = pid;
	if (kernel__has_bpf(kernel))
		err = tell_bpf_of_slot(kernel, pid, index);
	else
		err = is_alive(pid) ? 0 : -ESRCH;
	if (err)
		kernel__release_slot(kernel, index);
	return err ?: (int)index;
}

void kernel__release_slot(struct kernel *kernel, uint32_t index)
{
	struct slot *slot = &kernel->slots[index];

	memset(&slot->pid, 0, sizeof(*slot) - offsetof(struct slot, pid));
	if (kernel__has_bpf(kernel))
		bpf_map_update_elem(bpf_map__fd(kernel->shared->maps.free_slots), NULL, &index,
				    BPF_ANY);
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
