// SPDX-License-Identifier: BSD-2-Clause
/* The system calls that make, change and remove executable memory. */
#include "files.h"
#include "hit.h"
#include "memory_calls.h"
#include "syscalls.h"

#define OWNER_SEARCH_WORDS 32

/* By the kernel's own thread id. Only kretprobes need it. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, MAX_OPEN_CALLS);
	__type(key, __u32);
	__type(value, struct open_call);
} open_calls SEC(".maps");

__u64 echoes;

struct owner_search {
	__u64 sp;
	struct file *wrapper;
	struct file *found;
};

struct final_code {
	struct hit hit;
	__u64 start;
	__u64 end;
	__u32 copied;
};

/* One system call, with its sizes rounded up to pages. */
struct request {
	__u64 start;
	__u64 size;
	__u64 new_start;
	__u64 new_size;
	struct code_range reused;
	__u32 type;
	__u32 prot;
	__u32 backing;
	bool is_flip; /* it changes the protection of the very range in the slot's `flipped` */
};

const volatile __u64 page_bytes = PAGE_SIZE;

static __always_inline __u64 page_align(__u64 size)
{
	return (size + page_bytes - 1) & ~(page_bytes - 1);
}

/* One word, which no thread can see half written. 0 for 4 GiB or more. */
static __always_inline __u64 pack_range(const struct request *req)
{
	return req->size >> 32 ? 0 : req->start << 8 | req->size / PAGE_SIZE;
}

static __always_inline long check_word(__u64 word, struct owner_search *search)
{
	struct vma_info vma = {};

	if (!word || !find_vma(word, &vma) || !(vma.flags & VM_EXEC) || !vma.file ||
	    vma.file == search->wrapper)
		return 0;
	search->found = vma.file;
	return 1;
}

static long check_stack_word(__u32 n, struct owner_search *search)
{
	__u64 word;

	if (bpf_probe_read_user(&word, sizeof(word), (void *)(search->sp + n * sizeof(word))))
		return 1;
	return check_word(word, search);
}

/*
 * The system call is made by the C library, whose wrappers keep little or nothing on the stack.
 * The first return address into another file is the caller's; a static program has no other.
 */
static __always_inline void read_owner(struct pt_regs *regs, char *owner)
{
	struct owner_search search = { .sp = PT_REGS_SP(regs) };
	struct vma_info vma = {};
	struct file *file;

	if (!find_vma(PT_REGS_IP(regs), &vma) || !vma.file)
		return;
	search.wrapper = search.found = vma.file;
	if (!check_word(link_register(regs), &search))
		bpf_loop(OWNER_SEARCH_WORDS, check_stack_word, &search, 0);
	file = search.found;
	bpf_probe_read_kernel_str(owner, OWNER_BYTES,
				  BPF_CORE_READ(file, f_path.dentry, d_name.name));
}

static long copy_if_final(__u32 n, struct final_code *final)
{
	struct code_range *range = &final->hit.src.slot->announced[n % MAX_ANNOUNCED];
	__u64 start = range->start, size = range->size;

	if (!size || start < final->start || start + size > final->end)
		return 0;
	range->size = 0;
	hit_copy(&final->hit, n, start, size);
	final->copied = 1;
	return 0;
}

/* RuntimeDyld announces code before it relocates it. Now it cannot change any more. */
static __always_inline void send_final_code(struct final_code *final, const struct request *req)
{
	if (!final->hit.src.slot->next_announced)
		return;
	final->hit.site = SITE_FINAL_CODE;
	final->start = req->start;
	final->end = req->start + req->size;
	bpf_loop(MAX_ANNOUNCED, copy_if_final, final, 0);
	if (final->copied)
		hit_end(&final->hit, NULL);
}

static __always_inline void send(struct source *src, const struct request *req,
				 struct pt_regs *regs)
{
	bool exec = req->prot & PROT_EXEC;
	enum urgency urgency = exec && req->type == EVENT_MMAP ? URGENT : BATCHED;
	struct memory_event *event = ring_reserve(src, sizeof(*event), urgency);

	if (!event)
		return;
	event->start = req->start;
	event->size = req->size;
	event->new_start = req->new_start;
	event->new_size = req->new_size;
	event->reused = req->reused;
	event->prot = req->prot;
	event->backing = req->backing;
	event->owner[0] = '\0';
	if (exec && req->backing != BACKING_FILE && !req->is_flip)
		read_owner(regs, event->owner);
	ring_submit(src, &event->header, req->type, sizeof(*event), urgency);
}

static __always_inline enum backing backing_at(__u64 address)
{
	struct vma_info vma = {};

	if (!find_vma(address, &vma))
		return BACKING_UNKNOWN;
	return vma.file && !(vma.flags & VM_MAYSHARE) ? BACKING_FILE : BACKING_JIT;
}

/* The arguments are still in their registers. False if the call cannot concern code. */
static __always_inline bool decode(struct request *req, struct pt_regs *regs, __u64 nr, __u64 ret)
{
	req->start = PT_REGS_SYSCALL_FIRST(regs);
	req->size = page_align(PT_REGS_PARM2_SYSCALL(regs));
	switch (nr) {
	case __NR_mmap:
		req->type = EVENT_MMAP;
		req->start = ret;
		req->prot = PT_REGS_PARM3_SYSCALL(regs);
		req->backing = PT_REGS_PARM4_SYSCALL(regs) & (MAP_ANONYMOUS | MAP_SHARED)
				       ? BACKING_JIT
				       : BACKING_FILE;
		return true;
	case __NR_munmap:
		req->type = EVENT_MUNMAP;
		return true;
	case __NR_mremap:
		req->type = EVENT_MREMAP;
		req->new_start = ret;
		req->new_size = page_align(PT_REGS_PARM3_SYSCALL(regs));
		return true;
	default:
		req->type = EVENT_MPROTECT;
		req->prot = PT_REGS_PARM3_SYSCALL(regs);
		return req->size;
	}
}

/* A global function, so that the verifier goes through its loop once and not for every path. */
__noinline int watch(__u32 index, __u64 start, __u64 size, int set)
{
	struct slot *slot = bpf_map_lookup_elem(&slots, &index);

	return slot && slot_watch(slot, start, size, set);
}

static __always_inline bool is_watched(struct source *src, __u64 start, __u64 size)
{
	return src->slot && src->slot->is_jit && watch(src->index, start, size ?: 1, false);
}

/* Memory that is not executable matters only where code may lie. */
static __always_inline bool take_in_plain(struct source *src, const struct request *req)
{
	if (!is_watched(src, req->start, req->size) &&
	    !(req->new_size && is_watched(src, req->new_start, req->new_size)))
		return false;
	if (req->new_size)
		watch(src->index, req->new_start, req->new_size, true);
	return true;
}

static __always_inline bool take_in_executable(struct source *src, struct request *req,
					       struct task_struct *task)
{
	if (req->type == EVENT_MPROTECT)
		req->backing = backing_at(req->start);
	if (req->backing == BACKING_FILE && !is_watched(src, req->start, req->size) &&
	    is_quiet_file_at(req->start))
		return false;
	if (!src->slot && !source_admit(src, task))
		return false;
	if (req->backing != BACKING_FILE) {
		src->slot->is_jit = 1;
		watch(src->index, req->start, req->size, true);
	}
	return true;
}

static __always_inline void note_recent(struct source *src, __u64 page)
{
	src->slot->recent[src->slot->next_recent++ % MAX_RECENT] = page | src->tid % PAGE_SIZE;
}

static long read_bounds(struct task_struct *task, struct vm_area_struct *vma, __u64 *bounds)
{
	bounds[0] = BPF_CORE_READ(vma, vm_start);
	bounds[1] = BPF_CORE_READ(vma, vm_end);
	return 0;
}

/*
 * A call is seen when it returns. By then another thread may have mapped what it gave up, and
 * announced code there. Fills in the smallest part of `range` that holds all such mappings, or the
 * whole if the address space is locked. Leaving too much is safe: the next mmap there ends it.
 */
__noinline int find_reused(__u32 index, __u32 tid, struct code_range *range)
{
	struct slot *slot = bpf_map_lookup_elem(&slots, &index);
	__u64 low = ~0ULL, high = 0, end;

	if (!slot || !range)
		return 0;
	end = range->start + range->size;
	/*
	 * As a loop, clang 14 enters it by falling through, which Linux 6.1 takes for a back-edge.
	 */
#pragma unroll
	for (int i = 0; i < MAX_RECENT; i++) {
		__u64 recent = slot->recent[i], bounds[2] = { range->start, end };

		if (recent - range->start >= range->size || (recent - tid) % PAGE_SIZE == 0 ||
		    bpf_find_vma(bpf_get_current_task_btf(), recent, read_bounds, bounds, 0) ==
			    -ENOENT)
			continue;
		low = bounds[0] < low ? bounds[0] : low;
		high = bounds[1] > high ? bounds[1] : high;
	}
	range->start = low > range->start ? low : range->start;
	range->size = high ? (high < end ? high : end) - range->start : 0;
	return 0;
}

static __always_inline void mind_other_threads(struct source *src, struct request *req)
{
	__u64 kept = req->new_start == req->start ? req->new_size : 0;

	if (req->type == EVENT_MMAP || (req->prot & PROT_EXEC)) {
		note_recent(src, req->start);
	} else if (req->type != EVENT_MPROTECT && kept < req->size) {
		req->reused = (struct code_range){ req->start + kept, req->size - kept };
		find_reused(src->index, src->tid, &req->reused);
	}
}

static __noinline int on_memory_call(struct pt_regs *regs, __u64 nr, __u64 ret)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct final_code final = {};
	struct source *src = &final.hit.src;
	struct request req = {};
	__u64 range;

	if (in_compat_syscall(task) || !decode(&req, regs, nr, ret) || !source_identify(src, task))
		return 0;
	if (!source_lookup(src) && src->control->scope != SCOPE_ALL)
		return 0;

	/* A W^X JIT flips one area twice for each function. All about it is known by now. */
	range = req.type == EVENT_MPROTECT ? pack_range(&req) : 0;
	req.is_flip = range && src->slot && src->slot->flipped == range;
	if (req.is_flip)
		req.backing = BACKING_JIT;
	else if (req.prot & PROT_EXEC ? !take_in_executable(src, &req, task)
				      : !take_in_plain(src, &req))
		return 0;

	if (!req.is_flip)
		mind_other_threads(src, &req);
	if (req.type != EVENT_MPROTECT) {
		src->slot->flipped = 0;
	} else if ((req.prot & PROT_EXEC) && req.backing != BACKING_FILE) {
		src->slot->flipped = req.backing == BACKING_JIT ? range : 0;
		__sync_fetch_and_add(&src->slot->exec_mprotects, 1);
		send_final_code(&final, &req);
	}
	send(src, &req, regs);
	return 0;
}

static __always_inline void on_return(struct pt_regs *regs, __u64 nr, __u64 ret)
{
	if (nr != __NR_mmap && nr != __NR_mprotect && nr != __NR_munmap && nr != __NR_mremap &&
	    nr != __NR_pkey_mprotect)
		return;
	if (!has_failed(ret))
		on_memory_call(regs, nr, ret);
	else if (nr == __NR_munmap && PT_REGS_SYSCALL_FIRST(regs) == ECHO_ADDRESS)
		__sync_fetch_and_add(&echoes, 1);
}

/*
 * A kretprobe has room for only a few threads at once. It misses the others, and Linux tells of
 * that only from 6.7 on. So each call is noted until it returns. The loader finds those that are
 * left over, unless the thread's next call does.
 */
static __always_inline void open_call(struct pt_regs *regs, __u64 nr)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct open_call call, *missed;
	struct source src = {};
	__u32 tid = task->pid;

	if (!source_identify(&src, task) || !source_lookup(&src))
		return;
	call = (struct open_call){ src.time_ns, src.index, src.pid };
	missed = bpf_map_lookup_elem(&open_calls, &tid);
	if (missed)
		src.time_ns = missed->time_ns;
	if (bpf_map_update_elem(&open_calls, &tid, &call, BPF_ANY) || missed)
		count_loss(&src);
}

static __always_inline void close_call(struct pt_regs *regs, __u64 nr, __u64 ret)
{
	__u32 tid = bpf_get_current_pid_tgid();

	bpf_map_delete_elem(&open_calls, &tid);
	on_return(regs, nr, ret);
}

FEXIT(mmap, on_return)
FEXIT(mprotect, on_return)
FEXIT(pkey_mprotect, on_return)
FEXIT(mremap, on_return)
FEXIT(munmap, on_return)
KPROBE(open_call)
KRETPROBE(close_call)
SYS_EXIT(on_return)
