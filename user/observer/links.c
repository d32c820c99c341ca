// SPDX-License-Identifier: BSD-2-Clause
#include "observer/links.h"

#include <bpf/bpf.h>
#include <linux/capability.h>
#include <pthread.h>
#include <sys/syscall.h>

#include "base/descriptors.h"

/* Linux 6.6 has these; libbpf 1.1 and its headers do not. */
#define ATTACH_UPROBE_MULTI ((enum bpf_attach_type)48)

struct multi_link_attr {
	uint32_t program_fd, target_fd, attach_type, link_flags;
	uint64_t path, offsets, ref_counter_offsets, cookies;
	uint32_t count, flags;
	int32_t pid;
	uint32_t reserved;
};

#define CLASSIC_DESCRIPTORS 2 /* the perf event's and the link's */
#define MAX_CLOSERS 64
#define CLOSER_STACK_BYTES (128U << 10)

struct closing {
	struct link link;
	size_t *awaited; /* counts down, if someone waits for this link */
};

/* Threads come and go with the backlog. The newest link is closed first: it may be awaited. */
static struct {
	pthread_mutex_t lock;
	pthread_cond_t progress;
	VEC(struct closing) stack;
	size_t threads;
} closer = { .lock = PTHREAD_MUTEX_INITIALIZER, .progress = PTHREAD_COND_INITIALIZER };

static int create_multi(int program_fd, const char *path, const struct uprobes *uprobes)
{
	struct multi_link_attr attr = {
		.program_fd = program_fd,
		.attach_type = ATTACH_UPROBE_MULTI,
		.path = (uintptr_t)path,
		.offsets = (uintptr_t)uprobes->offsets,
		.cookies = (uintptr_t)uprobes->cookies,
		.count = uprobes->count,
		.pid = uprobes->tid,
	};
	int fd = (int)syscall(SYS_bpf, BPF_LINK_CREATE, &attr, sizeof(attr));

	return fd < 0 ? -errno : fd;
}

/*
 * A kernel that knows these links objects to the folder. The early ones, which fire in one thread
 * only, are told apart by taking a negative PID.
 */
bool links__multi_works(void)
{
	static const struct bpf_insn return_zero[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_0 },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = ATTACH_UPROBE_MULTI);
	__cleanup_close int program = bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "Dual BSD/GPL",
						    return_zero, ARRAY_SIZE(return_zero), &options);
	struct uprobes trial = { .offsets = &(uint64_t){ 0 }, .count = 1, .tid = getpid() };

	if (program < 0 || create_multi(program, "/", &trial) != -EBADF)
		return false;
	trial.tid = -1;
	return create_multi(program, "/", &trial) == -EINVAL;
}

bool links__classic_are_allowed(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];

	return !syscall(SYS_capget, &header, sets) &&
	       (sets[CAP_TO_INDEX(CAP_SYS_ADMIN)].effective & CAP_TO_MASK(CAP_SYS_ADMIN));
}

void links__prepare_multi(struct bpf_object *object)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, object) {
		if (bpf_program__type(program) == BPF_PROG_TYPE_KPROBE)
			bpf_program__set_expected_attach_type(program, ATTACH_UPROBE_MULTI);
	}
}

static int create_links(links_t *links, const struct uprobes *uprobes)
{
	/* Through the descriptor, so that the file probed is the file that was parsed. */
	__cleanup_free char *path = xasprintf("/proc/self/fd/%d", uprobes->file_fd);

	if (uprobes->multi) {
		int fd = create_multi(bpf_program__fd(uprobes->program), path, uprobes);

		if (fd < 0)
			return fd;
		vec_add(links)->multi_fd = fd;
		return 0;
	}
	for (size_t i = 0; i < uprobes->count; i++) {
		LIBBPF_OPTS(bpf_uprobe_opts, options, .bpf_cookie = uprobes->cookies[i]);
		struct bpf_link *link = bpf_program__attach_uprobe_opts(
			uprobes->program, uprobes->tid ?: -1, path, uprobes->offsets[i], &options);

		if (!link)
			return -errno;
		vec_add(links)->classic = link;
	}
	return 0;
}

int links__attach(links_t *links, const struct uprobes *uprobes)
{
	size_t each = uprobes->multi ? 1 : CLASSIC_DESCRIPTORS;
	size_t wanted = links->count + (uprobes->multi ? 1 : uprobes->count);
	int err;

	if (!descriptors__claim(DESCRIPTORS_LINKS, (wanted - links->count) * each))
		return -EMFILE;
	err = create_links(links, uprobes);
	descriptors__release(DESCRIPTORS_LINKS, (wanted - links->count) * each);
	return err;
}

/* Called with the lock held. */
static void close_stacked(void)
{
	while (closer.stack.count) {
		struct closing closing = closer.stack.items[--closer.stack.count];

		pthread_mutex_unlock(&closer.lock);
		if (closing.link.classic)
			bpf_link__destroy(closing.link.classic);
		else
			close(closing.link.multi_fd);
		descriptors__release(DESCRIPTORS_LINKS,
				     closing.link.classic ? CLASSIC_DESCRIPTORS : 1);
		pthread_mutex_lock(&closer.lock);
		if (closing.awaited)
			--*closing.awaited;
		pthread_cond_broadcast(&closer.progress);
	}
}

static void *run_closer(void *unused)
{
	pthread_mutex_lock(&closer.lock);
	close_stacked();
	closer.threads--;
	pthread_cond_broadcast(&closer.progress);
	pthread_mutex_unlock(&closer.lock);
	return NULL;
}

static bool start_closer(void)
{
	pthread_attr_t attr;
	pthread_t thread;
	int err;

	pthread_attr_init(&attr);
	pthread_attr_setdetachstate(&attr, PTHREAD_CREATE_DETACHED);
	pthread_attr_setstacksize(&attr, CLOSER_STACK_BYTES);
	err = pthread_create(&thread, &attr, run_closer, NULL);
	pthread_attr_destroy(&attr);
	return !err;
}

/* Called with the lock held. */
static void start_closers(size_t limit)
{
	for (size_t i = 0; i < closer.stack.count && closer.threads < limit && start_closer(); i++)
		closer.threads++;
	if (!closer.threads)
		close_stacked();
}

/*
 * A classic link is closed under a kernel lock that attaching needs too. So unless someone waits,
 * they are closed one by one, and a new probe queues behind one of them at most.
 */
static void close_links(links_t *links, size_t *awaited)
{
	bool hurry = awaited || (links->count && !links->items[0].classic);

	pthread_mutex_lock(&closer.lock);
	vec_for_each(link, links)
		*vec_add(&closer.stack) = (struct closing){ *link, awaited };
	start_closers(hurry ? MAX_CLOSERS : 1);
	while (awaited && *awaited)
		pthread_cond_wait(&closer.progress, &closer.lock);
	pthread_mutex_unlock(&closer.lock);
	vec_free(links);
}

void links__close_later(links_t *links)
{
	close_links(links, NULL);
}

void links__close_now(links_t *links)
{
	size_t awaited = links->count;

	close_links(links, &awaited);
}

bool links__congested(void)
{
	bool congested;

	pthread_mutex_lock(&closer.lock);
	congested = closer.stack.count + closer.threads >= MAX_CLOSE_BACKLOG;
	pthread_mutex_unlock(&closer.lock);
	return congested;
}

void links__wait_until_closed(void)
{
	pthread_mutex_lock(&closer.lock);
	start_closers(MAX_CLOSERS);
	while (closer.threads)
		pthread_cond_wait(&closer.progress, &closer.lock);
	vec_free(&closer.stack);
	pthread_mutex_unlock(&closer.lock);
}
