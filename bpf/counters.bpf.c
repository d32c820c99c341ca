// SPDX-License-Identifier: BSD-2-Clause
/*
 * Copies a program's LLVM counters just before its memory goes. The list of each process's
 * instrumented modules is kept here, so that a process may end before the loader has heard of it.
 */
#include "counter_copy.h"
#include "files.h"
#include "scope.h"
#include "syscalls.h"

#define SIGNAL_UNKILLABLE 0x00000040
#define SIGKILL 9
/* By default SIGCHLD to SIGTTOU (17 to 22), SIGURG (23) and SIGWINCH (28) end no process. */
#define HARMLESS_SIGNALS (0x7fULL << 17 | 1ULL << 28)

struct sigaction {
	void *sa_handler;
} __attribute__((preserve_access_index));

struct k_sigaction {
	struct sigaction sa;
} __attribute__((preserve_access_index));

const volatile bool copy_at_fork = false;
const volatile bool has_prepare_exec = false; /* Linux 6.10 */
const volatile bool has_early_exit = false; /* Linux 6.16: sched_process_exit still has memory */

/* Not a constant: Linux 6.1 verifies one round of a bpf_loop(), and would drop the check on it. */
__u32 max_pages;
char blank_page[PAGE_SIZE];
const volatile __u64 page_bytes = PAGE_SIZE;

/* The loader fills the first of these, and removes what is in the others. */
SPARSE_MAP(counted_files, struct file_id, struct counted_file, MAX_COUNTED_FILES);
SPARSE_MAP(images, struct image_key, struct image, 2 * MAX_SLOTS);
SPARSE_MAP(modules, struct module_key, struct tracked_module, MAX_COUNTED_MODULES);
SPARSE_MAP(module_at, struct module_key, __u32, MAX_COUNTED_MODULES);

/* Preallocated: signal_deliver runs with interrupts off, where BPF's allocator is not refilled. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1); /* the loader sets max_pages */
	__uint(key_size, sizeof(struct page_key));
	__uint(value_size, PAGE_SIZE);
} pages SEC(".maps");

struct copy {
	struct page_key page;
	__u64 start; /* only the modules whose code starts in this range */
	__u64 end;
	__u32 nr_modules;
	__u32 pages_left; /* bounds the time as well as the space */
	bool discard;
	bool unmap;
	bool cut;
};

struct inheritance {
	struct image_key parent;
	struct image_key child;
};

static __always_inline bool identify_image(struct task_struct *task, struct image_key *key)
{
	struct source src = {};

	if (!source_identify(&src, task) || !source_lookup(&src))
		return false;
	*key = (struct image_key){ src.pid, src.index, src.slot->execs };
	return true;
}

static __noinline struct image *current_image(struct image_key *key)
{
	return identify_image(bpf_get_current_task_btf(), key) ? bpf_map_lookup_elem(&images, key)
							       : NULL;
}

static __always_inline struct image *make_image(const struct image_key *key)
{
	struct image blank = {};

	bpf_map_update_elem(&images, key, &blank, BPF_NOEXIST);
	return bpf_map_lookup_elem(&images, key);
}

/* The loader and the process may both get here with one module; `module_at` lets one through. */
static __noinline void add_module(const struct image_key *owner, const struct file_id *file,
				  __u64 code_start)
{
	struct tracked_module module = { *file, code_start };
	struct module_key key = { *owner, code_start };
	struct image *image = make_image(&key.image);
	__u32 index;

	if (!image || image->nr_modules > MAX_IMAGE_MODULES ||
	    bpf_map_lookup_elem(&module_at, &key))
		return;
	index = __sync_fetch_and_add(&image->nr_modules, 1);
	if (index >= MAX_IMAGE_MODULES ||
	    bpf_map_update_elem(&module_at, &key, &index, BPF_NOEXIST))
		return;
	key.id = index;
	bpf_map_update_elem(&modules, &key, &module, BPF_ANY);
}

static long copy_page(__u32 n, struct copy *copy)
{
	void *page;

	if (!copy->pages_left)
		return copy->cut = true;
	copy->pages_left--;
	if (!copy->discard) {
		bpf_map_update_elem(&pages, &copy->page, blank_page, BPF_NOEXIST);
		page = bpf_map_lookup_elem(&pages, &copy->page);
		if (!page)
			return copy->cut = true;
	}
	if (copy->discard || bpf_probe_read_user(page, PAGE_SIZE, (void *)copy->page.address))
		bpf_map_delete_elem(&pages, &copy->page);
	copy->page.address += PAGE_SIZE;
	return 0;
}

static __always_inline struct tracked_module *chosen_module(struct copy *copy, __u32 index)
{
	struct module_key key = { copy->page.image, index };
	struct tracked_module *module = bpf_map_lookup_elem(&modules, &key);

	if (!module || module->unmapped || module->code_start < copy->start ||
	    module->code_start >= copy->end)
		return NULL;
	return module;
}

/* Goes through the first part of every module, then the second: counters get the room first. */
static long copy_part(__u32 n, struct copy *copy)
{
	__u32 index = n % copy->nr_modules;
	__u64 part = n / copy->nr_modules, start, size;
	struct tracked_module *module = chosen_module(copy, index);
	struct counted_file *file = module ? bpf_map_lookup_elem(&counted_files, module) : NULL;

	/* The compiler would check only the low half, which is not enough for Linux 6.1. */
	barrier_var(part);
	if (!file || part >= NR_COPIED_PARTS)
		return 0;
	start = module->code_start + file->parts[part].start;
	size = file->parts[part].size;
	copy->page.module = index;
	copy->page.address = start & ~(PAGE_SIZE - 1);
	copy->cut = false;
	if (size)
		bpf_loop((start % PAGE_SIZE + size + PAGE_SIZE - 1) / PAGE_SIZE, copy_page, copy,
			 0);
	if (copy->cut)
		module->copies[copy->page.moment % NR_MOMENTS] = COPY_CUT;
	return 0;
}

static long mark_copied(__u32 index, struct copy *copy)
{
	struct tracked_module *module = chosen_module(copy, index);
	struct module_key key = { copy->page.image };
	__u16 *state;

	if (!module)
		return 0;
	state = &module->copies[copy->page.moment % NR_MOMENTS];
	if (copy->discard)
		*state = COPY_NONE;
	else if (*state == COPY_NONE && bpf_map_lookup_elem(&counted_files, module))
		*state = COPY_MADE;
	if (copy->unmap) {
		key.id = module->code_start;
		bpf_map_delete_elem(&module_at, &key);
		module->unmapped = true;
	}
	return 0;
}

static __always_inline void copy_modules(struct copy *copy, const struct image *image)
{
	copy->nr_modules = image->nr_modules;
	copy->pages_left = max_pages;
	bpf_loop(copy->nr_modules * NR_COPIED_PARTS, copy_part, copy, 0);
	bpf_loop(copy->nr_modules, mark_copied, copy, 0);
}

static long find_chosen(__u32 index, struct copy *copy)
{
	copy->unmap = chosen_module(copy, index);
	return copy->unmap;
}

enum occasion {
	THREAD_DIES, /* and all the others will */
	LAST_THREAD_DIES,
	EXEC_IS_CERTAIN,
	EXEC_FAILED,
	UNMAP,
};

/*
 * Threads go on counting until each of them is stopped. A copy for each could take long, so the
 * first makes one, in case that no thread can tell that it is the last, and the last another.
 */
static __always_inline bool is_first_or_last(struct image *image)
{
	__u32 live = bpf_get_current_task_btf()->signal->live.counter;
	__u32 earlier = __sync_fetch_and_add(&image->dying_threads, 1);

	if (!earlier)
		image->threads = live;
	return !earlier || earlier + 1 == image->threads || live == 1;
}

/* A global function, so that the verifier goes through it once for each program. */
__noinline int copy_final(int occasion, __u64 start, __u64 end)
{
	struct copy copy = { .page.moment = AT_END, .start = start, .end = end };
	struct image *image = current_image(&copy.page.image);

	if (!image || image->borrowed || image->replaced)
		return 0;
	switch (occasion) {
	case THREAD_DIES:
		if (!is_first_or_last(image))
			return 0;
		break;
	case EXEC_IS_CERTAIN:
		image->replaced = true;
		break;
	case EXEC_FAILED:
		image->dying_threads = 0;
		copy.discard = true;
		break;
	case UNMAP:
		bpf_loop(image->nr_modules, find_chosen, &copy, 0);
		if (!copy.unmap)
			return 0;
		break;
	default:
		break;
	}
	copy_modules(&copy, image);
	return 0;
}

static __always_inline int copy_all(enum occasion occasion)
{
	copy_final(occasion, 0, ~0ULL);
	return 0;
}

static __always_inline bool is_exec(__u64 nr)
{
	return nr == __NR_execve || nr == __NR_execveat;
}

/* `offset` is the mapping's in its file, or -1 if it is known to start the code. */
static __noinline void note_mapping(__u64 address, __s64 offset)
{
	struct vma_info vma = {};
	struct counted_file *file;
	struct image_key key;
	struct file_id id;

	if (!identify_image(bpf_get_current_task_btf(), &key) || !find_vma(address, &vma) ||
	    !vma.file)
		return;
	read_file_id(vma.file, &id);
	file = bpf_map_lookup_elem(&counted_files, &id);
	if (file && (offset < 0 || (__u64)offset == file->code_offset))
		add_module(&key, &id, address & ~(page_bytes - 1));
}

static long inherit_module(__u32 index, struct inheritance *heir)
{
	struct module_key key = { heir->parent, index };
	struct tracked_module *module = bpf_map_lookup_elem(&modules, &key);

	if (module && !module->unmapped)
		add_module(&heir->child, &module->file, module->code_start);
	return 0;
}

/* This and on_exec() run after their namesakes in tasks.bpf.c, which bring the slot up to date. */
SEC("tp_btf/sched_process_fork")
int on_fork(__u64 *ctx)
{
	struct task_struct *parent_task = (void *)ctx[0], *task = (void *)ctx[1];
	struct copy copy = { .page.moment = AT_FORK, .end = ~0ULL };
	bool borrowed = task->mm == parent_task->mm;
	struct inheritance heir = {};
	struct image *parent, *child;

	if (task->pid != task->tgid || !identify_image(task, &heir.child))
		return 0;
	parent = current_image(&heir.parent);
	child = parent || borrowed ? make_image(&heir.child) : NULL;
	if (!child)
		return 0;
	child->forked = true;
	child->borrowed = borrowed;
	if (!parent || borrowed)
		return 0;
	bpf_loop(parent->nr_modules, inherit_module, &heir, 0);
	copy.page.image = heir.child;
	if (copy_at_fork)
		copy_modules(&copy, child);
	return 0;
}

SEC("tp_btf/sched_process_exec")
int on_exec(__u64 *ctx)
{
	note_mapping(((struct task_struct *)ctx[0])->mm->start_code, -1);
	return 0;
}

/* raw_tp, so that the object loads as a whole on a kernel without this tracepoint. */
SEC("raw_tp/sched_prepare_exec")
int on_prepare_exec(__u64 *ctx)
{
	return copy_all(EXEC_IS_CERTAIN);
}

/* This runs before its namesake, which tells the loader to collect the copy. */
SEC("tp_btf/sched_process_exit")
int on_exit(__u64 *ctx)
{
	struct task_struct *task = (void *)ctx[0];

	return task->signal->live.counter ? 0 : copy_all(LAST_THREAD_DIES);
}

/* Takes the place of on_exit(). The other threads of a dying process come here with SIGKILL. */
SEC("tp_btf/signal_deliver")
int on_signal(__u64 *ctx)
{
	struct k_sigaction *action = (void *)ctx[2];
	__u32 signal = ctx[0];

	if (BPF_CORE_READ(action, sa.sa_handler) || (signal < 64 && HARMLESS_SIGNALS >> signal & 1))
		return 0;
	if (signal != SIGKILL && (bpf_get_current_task_btf()->signal->flags & SIGNAL_UNKILLABLE))
		return 0;
	return copy_all(THREAD_DIES);
}

static __always_inline void on_call(struct pt_regs *regs, __u64 nr)
{
	if (nr == __NR_munmap && in_native_call() && PT_REGS_SYSCALL_FIRST(regs) % page_bytes == 0)
		copy_final(UNMAP, PT_REGS_SYSCALL_FIRST(regs),
			   PT_REGS_SYSCALL_FIRST(regs) + PT_REGS_PARM2_SYSCALL(regs));
	else if (((!has_prepare_exec && is_exec(nr)) ||
		  (!has_early_exit && nr == __NR_exit_group)) &&
		 in_native_call())
		copy_all(THREAD_DIES);
	else if (!has_early_exit && nr == __NR_exit && in_native_call() &&
		 bpf_get_current_task_btf()->signal->live.counter == 1)
		copy_all(LAST_THREAD_DIES);
}

static __always_inline void on_return(struct pt_regs *regs, __u64 nr, __u64 ret)
{
	if (nr == __NR_mmap && !has_failed(ret) && (PT_REGS_PARM3_SYSCALL(regs) & PROT_EXEC) &&
	    !(PT_REGS_PARM4_SYSCALL(regs) & (MAP_ANONYMOUS | MAP_SHARED)) && in_native_call())
		note_mapping(ret, (__s64)PT_REGS_PARM6_SYSCALL(regs));
	else if (!has_prepare_exec && is_exec(nr) && has_failed(ret) && in_native_call())
		copy_all(EXEC_FAILED);
}

FENTRY(munmap, on_call)
FENTRY(execve, on_call)
FENTRY(execveat, on_call)
FENTRY(exit, on_call)
FENTRY(exit_group, on_call)
FEXIT(mmap, on_return)
FEXIT(execve, on_return)
FEXIT(execveat, on_return)
KPROBE(on_call)
KRETPROBE(on_return)
SYS_ENTER(on_call)
SYS_EXIT(on_return)

/* Never attached: the loader runs it for a module that was mapped before its file was known. */
SEC("raw_tp")
int adopt_module(struct module_request *ctx)
{
	struct module_request request = *ctx;

	add_module(&request.image, &request.file, request.code_start);
	return 0;
}
