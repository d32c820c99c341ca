/* SPDX-License-Identifier: BSD-2-Clause */
/* The BPF programs and the maps that they share. Any thread may call these functions. */
#ifndef JITSNOOP_KERNEL_H
#define JITSNOOP_KERNEL_H

#include <bpf/libbpf.h>
#include <pthread.h>

#include "base/util.h"
#include "events.h"
#include "observer/memory_hooks.h"

typedef const void *(*elf_bytes_fn)(size_t *size);

struct uprobe_object {
	elf_bytes_fn bytes;
	bool multi;
	struct bpf_object *object; /* NULL if the kernel refused it */
};

struct kernel_options {
	enum scope_kind scope;
	size_t ring_bytes;
	bool classic_links;
	bool no_probes; /* then a kernel that refuses the programs is only worth a warning */
};

struct kernel {
	struct kernel_options options;
	struct control *control;
	struct slot *slots;
	bool multi; /* uprobe_multi links work, and are wanted */

	struct maps_bpf *shared; /* NULL without BPF: then a poller fills in the slots */
	struct tasks_bpf *tasks;
	struct memory_hooks memory;
	pthread_mutex_t identify_lock;
	pthread_mutex_t objects_lock;
	VEC(struct uprobe_object) uprobe_objects;
};

/* Loads and attaches the programs for the kernel. They do nothing until control->enabled is set. */
int kernel__open(const struct kernel_options *options, struct kernel **result);
/* Takes those programs off again, since other processes pay for them too. */
void kernel__detach(struct kernel *kernel);
void kernel__close(struct kernel *kernel);
/* Makes an opened, not yet loaded object use the shared maps that it declares. */
int kernel__share_maps(struct kernel *kernel, struct bpf_object *object);
/* Lets programs that are now on sched_process_exit run before ours. Only before the start. */
int kernel__report_exits_last(struct kernel *kernel);
int kernel__ring_fd(const struct kernel *kernel);
/* Counts the memory calls that the hooks have missed as losses. See memory_hooks.h for when. */
void kernel__find_losses(struct kernel *kernel);

static inline bool kernel__has_bpf(const struct kernel *kernel)
{
	return kernel->shared;
}

/* Puts a process in scope and returns its slot. -EEXIST if it has one, -ESRCH if it has ended. */
int kernel__admit(struct kernel *kernel, pid_t pid);
void kernel__release_slot(struct kernel *kernel, uint32_t index);

int kernel__identify(struct kernel *kernel, int fd, struct file_id *id);
void kernel__mark_quiet(struct kernel *kernel, const struct file_id *id);

/* Loads the object when it is first asked for. NULL, after one message, if it cannot be. */
struct bpf_program *kernel__uprobe_program(struct kernel *kernel, elf_bytes_fn bytes,
					   const char *name, bool multi);
/* NULL removes the site. */
int kernel__configure_site(struct kernel *kernel, uint32_t site, const union site_config *config);

#endif
