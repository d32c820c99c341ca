// SPDX-License-Identifier: BSD-2-Clause
/*
 * Copies the registers, the used part of the stack and a runtime's list of frames: at a tick of
 * cpu-clock, or as a thread blocks.
 */
#include "list_walk.h"
#include "scope.h"

/* A stack's end is believed if it lies no further than this above the stack pointer. */
#define MAX_STACK_BYTES (16U << 20)
/* Of a stack with no known end, such as a coroutine's. */
#define UNBOUNDED_COPY_BYTES (64U << 10)
#define MAX_PAGES (MAX_STACK_COPY_BYTES / PAGE_SIZE)
#define MAX_COPY_BYTES (MAX_STACK_COPY_BYTES + JIT_MAX_NODES * sizeof(struct jit_node))
/* From this length on, every other tick is given up each time that a list doubles. */
#define LONG_LIST_NODES 512
#define MAX_THREADS 65536
/*
 * Past this many waits of a thread in a window, the Nth is copied with a chance of about this in N.
 */
#define WAITS_PER_WINDOW 50
#define WINDOW_NS 100000000
#define TASK_BLOCKED (TASK_INTERRUPTIBLE | TASK_UNINTERRUPTIBLE)

struct staging {
	struct sample_record record;
	__u8 stack[MAX_COPY_BYTES];
};

/* By CPU: a per-CPU map takes no value of this size, and the ring reserves only constant sizes. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1); /* the loader sets the real number */
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct staging));
} staging SEC(".maps");

/* A ring of their own, so that samples never take the room of code events. */
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, PAGE_SIZE); /* the loader sets the real size */
} samples SEC(".maps");

enum wait_state {
	NOT_WAITING,
	WAIT_UNTOLD, /* the loader has not heard of it */
	WAIT_TOLD,
};

struct waits {
	__u64 blocked_ns;
	__u64 cpu_ns; /* what it had used by then */
	__u64 window_ns; /* 0 until it has been seen to block */
	__u32 in_window;
	__u32 state;
};

/* By the kernel's own thread id. Allocating inside the scheduler could deadlock. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, MAX_THREADS);
	__type(key, __u32);
	__type(value, struct waits);
} threads SEC(".maps");

const volatile bool with_stacks;
const volatile bool with_leaves;
const volatile __u64 pidns_ino;
const volatile __u64 wakeup_bytes;

__u64 started_ns; /* nothing is sampled while it is 0 */
__u64 dropped;
__s64 untold_waits;

struct copy {
	struct staging *out;
	__u64 start;
	__u64 end; /* of the stack, or 0 if that is not known */
	bool is_given_up;
	struct list_walk walk;
};

LIST_INLINE long list_read(const struct list_walk *walk, void *buffer, __u32 size, __u64 address)
{
	return bpf_probe_read_user(buffer, size, (void *)address);
}

LIST_INLINE void list_read_text(const struct list_walk *walk, struct jit_text *text, __u64 address)
{
	bpf_probe_read_user_str(text, sizeof(*text), (void *)address);
}

static __always_inline struct slot *slot_of(struct task_struct *task)
{
	struct source src = {};

	return source_identify(&src, task) && source_lookup(&src) ? src.slot : NULL;
}

static __always_inline void identify(struct sample_header *header, struct task_struct *task,
				     enum sample_type type)
{
	header->type = type;
	header->flags = 0;
	header->weight = 1;
	header->pid = pidns_ino ? id_in_namespace(task->group_leader, pidns_ino) : task->tgid;
	header->tid = pidns_ino ? id_in_namespace(task, pidns_ino) : task->pid;
	header->time_ns = bpf_ktime_get_ns();
	header->cgroup_id = task->cgroups->dfl_cgrp->kn->id;
	header->address = 0;
}

/* The loader comes round by itself, and is woken only if the ring fills before that. */
static __always_inline bool send(void *record, __u64 size)
{
	bool is_filling = bpf_ringbuf_query(&samples, BPF_RB_AVAIL_DATA) > wakeup_bytes;

	if (!bpf_ringbuf_output(&samples, record, size,
				is_filling ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP))
		return true;
	__sync_fetch_and_add(&dropped, 1);
	return false;
}

/* C libraries put a thread's descriptor at the end of its stack. 0 if neither bound fits. */
static __always_inline __u64 find_stack_end(struct task_struct *task, __u64 sp)
{
	__u64 end = thread_pointer(task);

	if (end - sp > MAX_STACK_BYTES)
		end = task->mm->start_stack + sizeof(__u64);
	return end - sp > MAX_STACK_BYTES ? 0 : end;
}

/* Fills in the user registers, and how much of the stack is to be copied. */
static __always_inline void plan_copy(struct sample_record *record, struct task_struct *task,
				      const struct slot *slot, struct copy *copy)
{
	struct pt_regs *regs = (void *)bpf_task_pt_regs(task);
	__u64 sp = PT_REGS_SP(regs), end, size, limit;

	record->stack_bytes = record->nr_nodes = 0;
	record->header.flags = slot ? SAMPLE_IS_OBSERVED : 0;
	/* The kernel's workers for io_uring belong to a process, but have no stack in it. */
	if ((task->flags & PF_KTHREAD) || !task->mm || !sp)
		return;
	read_registers(record->registers, regs);
	record->thread_pointer = thread_pointer(task);
	record->header.flags |= SAMPLE_HAS_USER;
	if (!in_64_bit_code(regs)) {
		record->header.flags |= SAMPLE_IS_COMPAT;
		return;
	}
	if (slot)
		copy->walk.list = slot->frame_list;
	copy->start = sp & ~(PAGE_SIZE - 1);
	end = find_stack_end(task, sp);
	copy->end = end;
	size = end ? (end - copy->start + PAGE_SIZE - 1) & ~(PAGE_SIZE - 1) : UNBOUNDED_COPY_BYTES;
	if (size > MAX_STACK_COPY_BYTES || !end)
		record->header.flags |= SAMPLE_IS_CUT;
	limit = with_stacks ? MAX_STACK_COPY_BYTES : LEAF_COPY_BYTES;
	record->stack_bytes = size > limit ? limit : size;
}

/* A stack on the heap may lie just below a thread's own, and seem to be a very deep part of it. */
static long check_stack_end(struct task_struct *task, struct vm_area_struct *vma, struct copy *copy)
{
	if (vma->vm_end + UNBOUNDED_COPY_BYTES < copy->end) {
		copy->end = 0;
		copy->out->record.stack_bytes = UNBOUNDED_COPY_BYTES;
		copy->out->record.header.flags |= SAMPLE_IS_CUT;
	}
	return 0;
}

/*
 * One absent page would fail a larger read. Within a known stack it is unused, and reads as zeros.
 */
static long copy_page(__u32 page, struct copy *copy)
{
	__u64 offset = (page % MAX_PAGES) * PAGE_SIZE;

	if (bpf_probe_read_user(copy->out->stack + offset, PAGE_SIZE,
				(void *)(copy->start + offset)) &&
	    !copy->end) {
		copy->out->record.stack_bytes = offset;
		copy->out->record.header.flags &= ~SAMPLE_IS_CUT;
		return 1;
	}
	return 0;
}

static __always_inline void count_kernel_frames(struct sample_record *record, long size)
{
	record->nr_kernel_frames = size > 0 ? size / sizeof(__u64) : 0;
}

static long copy_node(__u32 n, struct copy *copy)
{
	struct sample_record *record = &copy->out->record;
	__u64 at = record->stack_bytes + (__u64)n * sizeof(struct jit_node);

	if (n >= LONG_LIST_NODES && !(n & (n - 1)) && record->header.type == SAMPLE_RUNNING) {
		record->header.weight *= 2;
		copy->is_given_up = bpf_get_prandom_u32() % 2;
	}
	barrier_var(at);
	if (copy->is_given_up || at > MAX_COPY_BYTES - sizeof(struct jit_node) ||
	    !list_walk__next(&copy->walk, (void *)(copy->out->stack + at)))
		return 1;
	record->nr_nodes = n + 1;
	return 0;
}

static __always_inline bool copy_and_send(struct copy *copy)
{
	struct sample_record *record = &copy->out->record;
	__u64 size;

	bpf_loop(record->stack_bytes / PAGE_SIZE, copy_page, copy, 0);
	if (copy->walk.list.size) {
		list_walk__start(&copy->walk, record, record->registers[DWARF_FRAME_POINTER]);
		bpf_loop(with_stacks ? JIT_MAX_NODES : LEAF_NODES, copy_node, copy, 0);
	}
	size = record->stack_bytes + record->nr_nodes * sizeof(struct jit_node);
	barrier_var(size);
	return !*(volatile bool *)&copy->is_given_up && size <= MAX_COPY_BYTES &&
	       send(record, sizeof(*record) + size);
}

/* Keeps one in `weight` at random, so that the weights add up to the true total on average. */
static __always_inline bool is_kept(struct sample_header *header, __u32 weight)
{
	header->weight = weight;
	return bpf_get_prandom_u32() % weight == 0;
}

static __always_inline struct staging *own_staging(void)
{
	__u32 cpu = bpf_get_smp_processor_id();

	return bpf_map_lookup_elem(&staging, &cpu);
}

/* The perf events decide which threads come here. It returns 0, so that they write no sample. */
SEC("perf_event")
int on_tick(struct pt_regs *ctx)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct sample_header header;
	struct sample_record *record;
	struct copy copy = {};
	struct slot *slot;
	long size = 0;

	if (!started_ns)
		return 0;
	identify(&header, task, SAMPLE_RUNNING);
	header.address = PT_REGS_IP(ctx);
	slot = slot_of(task);
	if (!with_stacks &&
	    !(with_leaves && slot && slot->reads_frames && (__s64)header.address > 0)) {
		send(&header, sizeof(header));
		return 0;
	}
	copy.out = own_staging();
	if (!copy.out)
		return 0;
	record = &copy.out->record;
	record->header = header;
	plan_copy(record, task, slot, &copy);
	if (copy.end && record->stack_bytes >= BYTES_PER_TICK)
		bpf_find_vma(task, copy.start, check_stack_end, &copy, 0);
	if (!is_kept(&record->header, 1 + (copy.end ? record->stack_bytes / BYTES_PER_TICK : 0)))
		return 0;
	if ((__s64)header.address < 0)
		size = bpf_get_stack(ctx, record->kernel_frames, sizeof(record->kernel_frames), 0);
	count_kernel_frames(record, size);
	copy_and_send(&copy);
	return 0;
}

static __always_inline bool is_in_scope(struct task_struct *task)
{
	struct source src = {};

	return !(task->flags & PF_KTHREAD) && source_identify(&src, task) &&
	       (src.control->scope == SCOPE_ALL || source_lookup(&src));
}

static __always_inline struct waits *waits_of(struct task_struct *task, struct waits *initial)
{
	__u32 tid = task->pid;
	struct waits *waits = bpf_map_lookup_elem(&threads, &tid);

	if (waits)
		return waits;
	bpf_map_update_elem(&threads, &tid, initial, BPF_NOEXIST);
	waits = bpf_map_lookup_elem(&threads, &tid);
	if (!waits)
		__sync_fetch_and_add(&dropped, 1);
	return waits;
}

static __always_inline void begin_wait(void *ctx, struct task_struct *task)
{
	struct waits *waits = waits_of(task, &(struct waits){});
	struct copy copy = { .out = own_staging() };
	struct sample_record *record;
	__u32 weight;

	if (!waits || !copy.out)
		return;
	record = &copy.out->record;
	identify(&record->header, task, SAMPLE_BLOCKED);
	waits->blocked_ns = record->header.time_ns;
	waits->cpu_ns = task->se.sum_exec_runtime;
	if (waits->blocked_ns - waits->window_ns > WINDOW_NS) {
		waits->window_ns = waits->blocked_ns;
		waits->in_window = 0;
	}
	plan_copy(record, task, slot_of(task), &copy);
	weight = 1 + waits->in_window / WAITS_PER_WINDOW;
	waits->in_window += 1 + record->stack_bytes / BYTES_PER_TICK;
	if (is_kept(&record->header, weight)) {
		count_kernel_frames(record, bpf_get_stack(ctx, record->kernel_frames,
							  sizeof(record->kernel_frames), 0));
		if (copy_and_send(&copy)) {
			waits->state = WAIT_TOLD;
			return;
		}
	}
	waits->state = WAIT_UNTOLD;
	__sync_fetch_and_add(&untold_waits, 1);
}

/* If the switch to it was not seen, the wait has ended before the CPU time that it has had since.
 */
static __always_inline void end_wait(struct task_struct *task)
{
	__u32 tid = task->pid, state;
	struct waits *waits = bpf_map_lookup_elem(&threads, &tid);
	struct sample_header header;

	if (!waits)
		return;
	state = __sync_lock_test_and_set(&waits->state, NOT_WAITING);
	if (state == WAIT_UNTOLD && waits->window_ns)
		__sync_fetch_and_add(&untold_waits, -1);
	if (state != WAIT_TOLD)
		return;
	identify(&header, task, SAMPLE_WOKEN);
	header.time_ns -= task->se.sum_exec_runtime - waits->cpu_ns;
	send(&header, sizeof(header));
}

SEC("tp_btf/sched_switch")
int on_switch(__u64 *ctx)
{
	struct task_struct *previous = (void *)ctx[1], *next = (void *)ctx[2];
	bool is_preempted = (__u8)ctx[0];
	__u32 tid = previous->pid;

	if (!started_ns)
		return 0;
	end_wait(next);
	/* Some kernels leave out a switch now and then. */
	end_wait(previous);
	if (!previous->mm)
		bpf_map_delete_elem(&threads, &tid);
	else if (!is_preempted && (ctx[3] & TASK_BLOCKED) && is_in_scope(previous))
		begin_wait(ctx, previous);
	return 0;
}

/* Tells of the threads that were blocked at the start, and of long waits that were not copied. */
SEC("iter/task")
int list_blocked(struct bpf_iter__task *ctx)
{
	struct waits initial = { .blocked_ns = bpf_ktime_get_ns(), .state = WAIT_UNTOLD }, *waits;
	struct task_struct *task = ctx->task;
	struct sample_record *record;
	struct copy copy = {};

	if (!task || !(task->__state & TASK_BLOCKED) || !task->mm || !is_in_scope(task))
		return 0;
	initial.cpu_ns = task->se.sum_exec_runtime;
	waits = waits_of(task, &initial);
	if (!waits || waits->state != WAIT_UNTOLD ||
	    (waits->window_ns && bpf_ktime_get_ns() - waits->blocked_ns < LONG_WAIT_NS))
		return 0;
	record = bpf_ringbuf_reserve(&samples, sizeof(*record), 0);
	if (!record) {
		__sync_fetch_and_add(&dropped, 1);
		return 0;
	}
	identify(&record->header, task, SAMPLE_STILL_BLOCKED);
	record->header.time_ns = waits->blocked_ns;
	plan_copy(record, task, slot_of(task), &copy);
	count_kernel_frames(record, bpf_get_task_stack(task, record->kernel_frames,
						       sizeof(record->kernel_frames), 0));
	/*
	 * It may have been woken meanwhile. If that happens from here on, the ring tells so next.
	 */
	if (__sync_val_compare_and_swap(&waits->state, WAIT_UNTOLD, WAIT_TOLD) != WAIT_UNTOLD) {
		bpf_ringbuf_discard(record, BPF_RB_NO_WAKEUP);
		return 0;
	}
	if (waits->window_ns)
		__sync_fetch_and_add(&untold_waits, -1);
	bpf_ringbuf_submit(record, BPF_RB_NO_WAKEUP);
	return 0;
}
