// SPDX-License-Identifier: BSD-2-Clause
#include "observer/poller.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>

#include "base/hash.h"

#define MIN_ROUND_MS 50
#define REST_PER_ROUND_TIME 49
/* A process that does not run is read in one round of so many. */
#define IDLE_LOOKS 16

/* Executable memory. */
struct text {
	uint64_t start, end;
	uint64_t inode; /* 0 unless it is a private mapping of a file */
};

typedef VEC(struct text) texts_t;

struct polled {
	UT_hash_handle hh;
	pid_t pid;
	uint32_t slot;
	struct target_identity identity;
	char comm[COMM_BYTES];
	uint64_t cpu_ns;
	unsigned int idle_looks;
	texts_t texts; /* by address; none until it has been looked at */
};

struct poller {
	struct kernel *kernel;
	struct scheduler *scheduler;
	const struct scope *scope;
	struct polled *processes;
	int stop_fd;
	pthread_t thread;
	bool is_running;
};

/* As ring_submit() in bpf/ring.h. */
static void post(struct poller *poller, const struct polled *polled, enum event_type type,
		 struct event_header *event, size_t size)
{
	*event = (struct event_header){ type, polled->slot, size, .pid = polled->pid,
					.time_ns = now_ns() };
	add_shared(poller->kernel->slots[polled->slot].produced_bytes, size);
	add_shared(poller->kernel->control->queued_bytes, size);
	scheduler__begin_posting(poller->scheduler);
	scheduler__post(poller->scheduler, event);
	scheduler__end_posting(poller->scheduler);
}

static void post_task(struct poller *poller, const struct polled *polled, enum event_type type)
{
	struct task_event event = { .execs = poller->kernel->slots[polled->slot].execs };

	memcpy(event.comm, polled->comm, sizeof(event.comm));
	post(poller, polled, type, &event.header, sizeof(event));
}

static int collect(void *texts, const struct jit_mapping *mapping)
{
	if (mapping->prot & PROT_EXEC)
		*vec_add((texts_t *)texts) = (struct text){ mapping->start, mapping->end,
							    mapping->shared ? 0 : mapping->inode };
	return 0;
}

static int compare_texts(const void *a, const void *b)
{
	const struct text *x = a, *y = b;

	return COMPARE(x->start, y->start) ?: COMPARE(x->end, y->end) ?: COMPARE(x->inode, y->inode);
}

/*
 * Whether `these` has any that `those` lacks. Where a file has come or gone, whatever was there has
 * been unmapped. Other memory may only have lost its permission for a moment.
 */
static bool post_differences(struct poller *poller, const struct polled *polled,
			     const texts_t *these, const texts_t *those)
{
	bool differs = false;

	vec_for_each(text, these) {
		struct memory_event event = { .start = text->start,
					      .size = text->end - text->start };

		if (those->count &&
		    bsearch(text, those->items, those->count, sizeof(*text), compare_texts))
			continue;
		differs = true;
		if (text->inode && those->count)
			post(poller, polled, EVENT_MUNMAP, &event.header, sizeof(event));
	}
	return differs;
}

static void look_at_mappings(struct poller *poller, struct polled *polled,
			     const struct target *target)
{
	__cleanup_vec texts_t before = take(polled->texts, (texts_t){});
	struct event_header event;

	target__each_mapping(target, collect, &polled->texts);
	post_differences(poller, polled, &before, &polled->texts);
	if (post_differences(poller, polled, &polled->texts, &before))
		post(poller, polled, EVENT_MAPPINGS, &event, sizeof(event));
}

static void free_polled(struct polled *polled)
{
	vec_free(&polled->texts);
	free(polled);
}

static void dismiss(struct poller *poller, struct polled *polled, enum event_type type)
{
	write_shared(poller->kernel->slots[polled->slot].exited, END_SENT);
	post_task(poller, polled, type);
	HASH_DEL(poller->processes, polled);
	free_polled(polled);
}

static void read_comm(struct polled *polled)
{
	struct target_status status;

	if (!target__status(polled->pid, &status))
		memcpy(polled->comm, status.comm, sizeof(polled->comm));
}

/* False if it has ended. */
static bool look_at(struct poller *poller, struct polled *polled)
{
	__cleanup(target__close) struct target target = TARGET_CLOSED;
	struct slot *slot = &poller->kernel->slots[polled->slot];
	uint64_t cpu_ns = target__cpu_ns(polled->pid);
	struct target_identity identity;

	polled->idle_looks = take(polled->cpu_ns, cpu_ns) == cpu_ns ? polled->idle_looks + 1 : 0;
	if (cpu_ns && polled->idle_looks > 1 && polled->idle_looks % IDLE_LOOKS)
		return true;
	if (target__open(&target, polled->pid) == -ESRCH)
		return false;
	identity = target__identify(&target, polled->pid);
	if (!identity.program)
		return true;
	if (polled->identity.program && identity.start_ns != polled->identity.start_ns)
		return false;
	read_comm(polled);
	if (polled->identity.program && identity.program != polled->identity.program) {
		vec_free(&polled->texts);
		write_shared(slot->execs, (uint16_t)(slot->execs + 1));
		post_task(poller, polled, EVENT_EXEC);
	}
	polled->identity = identity;
	look_at_mappings(poller, polled, &target);
	return true;
}

static struct polled *add(struct poller *poller, pid_t pid, uint32_t slot)
{
	__cleanup(target__close) struct target target = TARGET_CLOSED;
	struct polled *polled = xcalloc(1, sizeof(*polled));

	*polled = (struct polled){ .pid = pid, .slot = slot };
	target__open(&target, pid);
	polled->identity = target__identify(&target, pid);
	read_comm(polled);
	HASH_ADD_INT(poller->processes, pid, polled);
	return polled;
}

static void admit(struct poller *poller, pid_t pid)
{
	struct polled *polled;
	int slot;

	HASH_FIND_INT(poller->processes, &pid, polled);
	if (polled || pid == getpid())
		return;
	/* Slots are given back under that lock. */
	scheduler__begin_posting(poller->scheduler);
	slot = kernel__admit(poller->kernel, pid);
	scheduler__end_posting(poller->scheduler);
	if (slot >= 0)
		post_task(poller, add(poller, pid, slot), EVENT_START);
}

static void list_process(void *pids, pid_t pid)
{
	*vec_add((pids_t *)pids) = pid;
}

/* New processes come first, so that the scope is not empty between a parent and its child. */
static void run_round(struct poller *poller)
{
	const struct scope *scope = poller->scope;
	__cleanup_vec pids_t pids = {};
	struct polled *polled, *next;

	if (scope->kind != SCOPE_PIDS)
		scope__for_each(scope, list_process, &pids);
	HASH_ITER(hh, poller->processes, polled, next) {
		if (scope->kind == SCOPE_PIDS && !scope->no_inherit)
			pids__list_children(&pids, polled->pid);
	}
	vec_for_each(pid, &pids)
		admit(poller, *pid);
	HASH_ITER(hh, poller->processes, polled, next) {
		if (!look_at(poller, polled))
			dismiss(poller, polled, EVENT_EXIT);
		else if (scope->kind == SCOPE_CGROUP && !pids__contain(&pids, polled->pid))
			dismiss(poller, polled, EVENT_LEAVE);
	}
}

static void *run(void *argument)
{
	struct poller *poller = argument;
	uint64_t rest_ms = 0;

	while (poll(&(struct pollfd){ poller->stop_fd, POLLIN }, 1, (int)rest_ms) <= 0) {
		uint64_t cpu_ns = kernel_clock_ns(CLOCK_THREAD_CPUTIME_ID);

		run_round(poller);
		cpu_ns = kernel_clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
		rest_ms = MAX(MIN_ROUND_MS, cpu_ns * REST_PER_ROUND_TIME / NS_PER_MS);
	}
	return NULL;
}

struct poller *poller__new(struct kernel *kernel, struct scheduler *scheduler,
			   const struct scope *scope)
{
	struct poller *poller = xcalloc(1, sizeof(*poller));

	*poller = (struct poller){ kernel, scheduler, scope, .stop_fd = eventfd(0, EFD_CLOEXEC) };
	for (uint32_t i = 0; i < MIN(kernel->control->next_slot, MAX_SLOTS); i++) {
		if (kernel->slots[i].pid)
			add(poller, (pid_t)kernel->slots[i].pid, i);
	}
	return poller;
}

int poller__start(struct poller *poller)
{
	int err =
		poller->stop_fd < 0 ? -EMFILE : -pthread_create(&poller->thread, NULL, run, poller);

	poller->is_running = !err;
	return err;
}

void poller__stop(struct poller *poller)
{
	if (!poller)
		return;
	eventfd_write(poller->stop_fd, 1);
	if (poller->is_running)
		pthread_join(poller->thread, NULL);
	hash_free(poller->processes, free_polled);
	close_pointer(&poller->stop_fd);
	free(poller);
}
