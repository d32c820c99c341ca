// SPDX-License-Identifier: BSD-2-Clause
#include "observer/observer.h"

#include <fcntl.h>
#include <malloc.h>
#include <sys/eventfd.h>

#include "base/log.h"
#include "observer/attach.h"
#include "observer/drain.h"
#include "observer/keeper.h"
#include "observer/poller.h"

#define LARGE_BLOCK_BYTES (1 << 20)
#define MAX_LAST_ROUND_NS (10 * NS_PER_SEC)

struct observer {
	const struct scope *scope;
	struct context context;
	struct scheduler *scheduler;
	struct drain *drain; /* one of these two gives the events */
	struct poller *poller;
	struct keeper *keeper;
	int notify_fd;
	const strings_t *expected;
	bool warned_of_slots;
	uint64_t seen_turns;
	uint64_t trimmed_turns;
};

int observer__new(const struct observer_options *options, struct observer **result)
{
	struct observer *observer;
	struct kernel *kernel;
	int err = kernel__open(
		&(struct kernel_options){ .scope = options->scope.kind,
					  .ring_bytes = options->ring_bytes ?: DEFAULT_RING_BYTES,
					  .classic_links = options->classic_links,
					  .no_probes = options->no_probes },
		&kernel);

	if (err)
		return err;
	kernel->control->inherit = !options->scope.no_inherit;
	kernel->control->cgroup_id = options->scope.cgroup.id;
	observer = *result = xcalloc(1, sizeof(*observer));
	observer->scope = &options->scope;
	context__init(&observer->context, kernel, &options->runtimes);
	observer->notify_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	observer->scheduler = scheduler__new(&observer->context, observer->notify_fd);
	return 0;
}

void observer__add_sink(struct observer *observer, struct sink *sink)
{
	context__add_sink(&observer->context, sink);
}

struct kernel *observer__kernel(struct observer *observer)
{
	return observer->context.kernel;
}

static void expect(struct process *process, const char *path)
{
	__cleanup_free char *real = realpath(path, NULL);
	__cleanup_close int fd = real ? open(real, O_PATH | O_CLOEXEC) : -1;
	struct file *file = NULL;

	if (fd < 0 || catalog__look_up(process->context->catalog, fd, basename(real), &file) ||
	    !file)
		return;
	attach__expect_after_exec(process, file);
	file__put(file);
}

static void admit(void *context, pid_t pid)
{
	struct observer *observer = context;
	int slot = kernel__admit(observer->context.kernel, pid);
	struct process *process;

	if (slot < 0)
		return;
	process = scheduler__add_initial(observer->scheduler, slot);
	for (size_t i = 0; observer->expected && i < observer->expected->count; i++)
		expect(process, observer->expected->items[i]);
}

int observer__start(struct observer *observer, const strings_t *expected)
{
	struct kernel *kernel = observer->context.kernel;
	int err;

	/* Setting them stops glibc from raising them with each large queue that is freed. */
	mallopt(M_MMAP_THRESHOLD, LARGE_BLOCK_BYTES);
	mallopt(M_TRIM_THRESHOLD, LARGE_BLOCK_BYTES);
	observer->expected = expected;
	write_shared(kernel->control->enabled, true);
	scope__for_each(observer->scope, admit, observer);
	if (!kernel__has_bpf(kernel))
		observer->poller = poller__new(kernel, observer->scheduler, observer->scope);
	err = keeper__start(&observer->context, observer->scheduler, &observer->keeper);
	err = err ?: scheduler__start(observer->scheduler);
	if (!err)
		err = observer->poller
			      ? poller__start(observer->poller)
			      : drain__start(kernel, observer->scheduler, &observer->drain);
	return err ? log_error(err, "cannot start the observer's threads: %m") : 0;
}

int observer__notify_fd(const struct observer *observer)
{
	return observer->notify_fd;
}

bool observer__is_ready(struct observer *observer)
{
	return scheduler__is_ready(observer->scheduler);
}

/* A child that BPF has admitted is known here before its parent's end is. */
bool observer__is_empty(struct observer *observer)
{
	return scheduler__is_empty(observer->scheduler);
}

/* Queues and walks take memory in bursts, which glibc would keep. It goes back at the next lull. */
static void return_memory(struct observer *observer)
{
	uint64_t turns = scheduler__turns(observer->scheduler);

	if (take(observer->seen_turns, turns) == turns &&
	    take(observer->trimmed_turns, turns) != turns)
		malloc_trim(0);
}

void observer__maintain(struct observer *observer)
{
	return_memory(observer);
	scheduler__maintain(observer->scheduler);
	if (read_shared(observer->context.kernel->control->untracked) &&
	    !take(observer->warned_of_slots, true))
		log_warn("over %d processes are in scope; further ones are not observed",
			 MAX_SLOTS);
}

void observer__poke(struct observer *observer)
{
	scheduler__poke_all(observer->scheduler);
}

void observer__poke_one(struct observer *observer, uint32_t slot_index)
{
	scheduler__poke(observer->scheduler, slot_index);
}

void observer__reach(struct observer *observer, struct reach *reach)
{
	scheduler__reach(observer->scheduler, reach);
}

void observer__stats(struct observer *observer, struct stats *stats)
{
	scheduler__stats(observer->scheduler, stats);
}

/* Without it, the samples since the last round would have no names. */
static void run_last_rounds(struct observer *observer, uint64_t time_ns)
{
	struct reach reach = {};

	write_shared(observer->context.last_round_ns, time_ns);
	scheduler__poke_all(observer->scheduler);
	while (reach.all_ns < time_ns && now_ns() < time_ns + MAX_LAST_ROUND_NS) {
		usleep(2000);
		scheduler__reach(observer->scheduler, &reach);
	}
}

int observer__stop(struct observer *observer)
{
	int err;

	if (observer->context.no_probes)
		run_last_rounds(observer, now_ns());
	write_shared(observer->context.stop_ns, now_ns());
	write_shared(observer->context.kernel->control->enabled, false);
	drain__stop(take(observer->drain, NULL));
	poller__stop(take(observer->poller, NULL));
	err = scheduler__stop(observer->scheduler);
	if (err)
		log_error(err, "a read of some target never returned; its files may be incomplete");
	else
		keeper__finish(observer->keeper);
	return err;
}

void observer__free(struct observer *observer)
{
	if (!observer)
		return;
	keeper__free(observer->keeper);
	scheduler__free(observer->scheduler);
	catalog__free(observer->context.catalog);
	links__wait_until_closed();
	kernel__close(observer->context.kernel);
	close_pointer(&observer->notify_fd);
	free(observer);
}
