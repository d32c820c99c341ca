// SPDX-License-Identifier: BSD-2-Clause
/* Processes as they come into scope, fork, exec and go. */
#include "files.h"
#include "ring.h"

#define MAX_CGROUP_DEPTH 64

static __noinline bool in_cgroup(struct task_struct *task, __u64 id)
{
	struct cgroup *cgroup = BPF_CORE_READ(task, cgroups, dfl_cgrp);

	for (int i = 0; cgroup && i < MAX_CGROUP_DEPTH; i++) {
		if (BPF_CORE_READ(cgroup, kn, id) == id)
			return true;
		cgroup = BPF_CORE_READ(cgroup, self.parent, cgroup);
	}
	return false;
}

static __always_inline bool send(struct source *src, enum event_type type, struct task_struct *task,
				 const struct source *child)
{
	struct task_event *event = ring_reserve(src, sizeof(*event), VITAL);

	if (!event)
		return false;
	event->execs = src->slot->execs;
	event->child_pid = child ? child->pid : 0;
	event->child_slot = child ? child->index : 0;
	BPF_CORE_READ_STR_INTO(&event->comm, task, group_leader, comm);
	ring_submit(src, &event->header, type, sizeof(*event), VITAL);
	return true;
}

/* Several threads may get here at once; only one of them removes the process. */
static __always_inline void dismiss(struct source *src, enum event_type type,
				    struct task_struct *task)
{
	__u32 pid = src->pid;

	if (bpf_map_delete_elem(&slot_of_pid, &pid))
		return;
	src->slot->exited = END_SENT;
	if (!send(src, type, task, NULL)) {
		src->slot->exited = END_LOST;
		count_loss(src);
	}
}

static __always_inline bool follows(const struct source *parent, struct task_struct *child)
{
	switch (parent->control->scope) {
	case SCOPE_CGROUP:
		return in_cgroup(child, parent->control->cgroup_id);
	case SCOPE_ALL:
		return parent->slot && parent->slot->is_jit;
	default:
		return parent->slot && parent->control->inherit;
	}
}

SEC("tp_btf/sched_process_fork")
int on_fork(__u64 *ctx)
{
	struct task_struct *parent_task = (void *)ctx[0], *task = (void *)ctx[1];
	struct source parent = {}, child = {};

	if (task->pid != task->tgid || (task->flags & PF_KTHREAD) || !source_identify(&child, task))
		return 0;
	if (source_identify(&parent, parent_task))
		source_lookup(&parent);
	if (!parent.control || !follows(&parent, task) || !source_admit(&child, task))
		return 0;
	if (!parent.slot) {
		send(&child, EVENT_START, task, NULL);
		return 0;
	}
	child.slot->is_jit = parent.slot->is_jit;
	__builtin_memcpy(child.slot->watched, parent.slot->watched, sizeof(child.slot->watched));
	/* The loader looks into every slot that has had a loss, and so finds the child. */
	if (!send(&parent, EVENT_FORK, task, &child))
		count_loss(&child);
	return 0;
}

SEC("tp_btf/sched_process_exec")
int on_exec(__u64 *ctx)
{
	struct task_struct *task = (void *)ctx[0];
	struct source src = {};

	if (!source_identify(&src, task))
		return 0;
	if (!source_lookup(&src)) {
		if (src.control->scope == SCOPE_ALL && !is_quiet_file_at(task->mm->start_code) &&
		    source_admit(&src, task))
			send(&src, EVENT_START, task, NULL);
		return 0;
	}
	src.slot->execs = (__u16)(src.slot->execs + 1);
	src.slot->anchor_tid = src.pid;
	src.slot->is_jit = 0;
	src.slot->flipped = 0;
	__builtin_memset(src.slot->watched, 0, sizeof(src.slot->watched));
	__builtin_memset(src.slot->announced, 0, sizeof(src.slot->announced));
	send(&src, EVENT_EXEC, task, NULL);
	return 0;
}

SEC("tp_btf/sched_process_exit")
int on_exit(__u64 *ctx)
{
	struct task_struct *task = (void *)ctx[0];
	struct source src = {};

	if (!source_identify(&src, task) || !source_lookup(&src))
		return 0;
	if (!task->signal->live.counter)
		dismiss(&src, EVENT_EXIT, task);
	else if ((src.tid == src.slot->anchor_tid || src.tid == src.pid) &&
		 !(task->signal->flags & SIGNAL_GROUP_EXIT))
		send(&src, EVENT_ANCHOR_EXIT, task, NULL);
	return 0;
}

SEC("tp_btf/cgroup_attach_task")
int on_cgroup_move(__u64 *ctx)
{
	struct task_struct *task = (void *)ctx[2];
	struct source src = {};
	bool inside;

	if (!source_identify(&src, task))
		return 0;
	inside = in_cgroup(task->group_leader, src.control->cgroup_id);
	if (source_lookup(&src)) {
		if (!inside)
			dismiss(&src, EVENT_LEAVE, task);
	} else if (inside && task->signal->live.counter && source_admit(&src, task)) {
		send(&src, EVENT_START, task, NULL);
	}
	return 0;
}

struct file_id identified;

/* Never attached: the loader maps a file and runs this to learn what the kernel has mapped. */
SEC("raw_tp")
int identify_file(struct bpf_raw_tracepoint_args *ctx)
{
	struct vma_info vma = {};

	if (!find_vma(ctx->args[0], &vma) || !vma.file)
		return 1;
	read_file_id(vma.file, &identified);
	return 0;
}
