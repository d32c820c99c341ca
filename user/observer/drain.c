// SPDX-License-Identifier: BSD-2-Clause
#include "observer/drain.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>

/* While events flow they do not wake us, and are collected this often. */
#define ROUND_MS 10
/* Otherwise it wakes only to look for calls that the hooks have missed. */
#define IDLE_ROUND_MS 1000
/* Workers wait for the scheduler's lock while a batch is posted. */
#define BATCH_BYTES (256U << 10)

struct drain {
	struct kernel *kernel;
	struct control *control;
	struct scheduler *scheduler;
	struct ring_buffer *ring;
	int epoll;
	int stop_fd;
	pthread_t thread;
	size_t batch_bytes;
};

/* Left alone, libbpf would not return until a flood ends. An error still consumes the record. */
static int on_record(void *context, void *data, size_t size)
{
	const struct event_header *event = data;
	struct drain *drain = context;

	if (size >= sizeof(*event) && event->size >= sizeof(*event) && event->size <= size &&
	    event->slot < MAX_SLOTS)
		scheduler__post(drain->scheduler, event);
	drain->batch_bytes += size;
	return drain->batch_bytes < BATCH_BYTES ? 0 : -EAGAIN;
}

/* True if there was anything. */
static bool empty_ring(struct drain *drain)
{
	bool any = false;

	do {
		drain->batch_bytes = 0;
		scheduler__begin_posting(drain->scheduler);
		ring_buffer__consume(drain->ring);
		scheduler__end_posting(drain->scheduler);
		any |= drain->batch_bytes;
	} while (drain->batch_bytes >= BATCH_BYTES);
	return any;
}

static void *run(void *argument)
{
	struct drain *drain = argument;
	struct epoll_event woken = {};
	int idle_ms = memory_hooks__may_miss(&drain->kernel->memory) ? IDLE_ROUND_MS : -1;
	uint64_t lost = 0;
	int idle_rounds = 0;

	for (;;) {
		/* Set first: a later event wakes us, and an earlier one is found now. */
		write_shared(drain->control->reader_asleep, idle_rounds > 0);
		kernel__find_losses(drain->kernel);
		idle_rounds = empty_ring(drain) ? 0 : idle_rounds + 1;
		if (lost != read_shared(drain->control->lost)) {
			lost = read_shared(drain->control->lost);
			scheduler__sweep(drain->scheduler);
		}
		if (woken.data.fd == drain->stop_fd)
			return NULL;
		if (!idle_rounds)
			write_shared(drain->control->reader_asleep, 0);
		/* One more round catches an event that was being written as the flag was set. */
		epoll_wait(drain->epoll, &woken, 1, idle_rounds > 2 ? idle_ms : ROUND_MS);
	}
}

static int watch(struct drain *drain, int fd, uint32_t events)
{
	return epoll_ctl(drain->epoll, EPOLL_CTL_ADD, fd,
			 &(struct epoll_event){ events, { .fd = fd } });
}

static void free_drain(struct drain *drain)
{
	ring_buffer__free(drain->ring);
	close_pointer(&drain->epoll);
	close_pointer(&drain->stop_fd);
	free(drain);
}

int drain__start(struct kernel *kernel, struct scheduler *scheduler, struct drain **result)
{
	struct drain *drain = xcalloc(1, sizeof(*drain));
	int err;

	drain->kernel = kernel;
	drain->control = kernel->control;
	drain->scheduler = scheduler;
	drain->epoll = epoll_create1(EPOLL_CLOEXEC);
	drain->stop_fd = eventfd(0, EFD_CLOEXEC);
	drain->ring = ring_buffer__new(kernel__ring_fd(kernel), on_record, drain, NULL);
	/* Edge-triggered, so that only a wake-up, and not every record, ends the wait. */
	if (!drain->ring || watch(drain, kernel__ring_fd(kernel), EPOLLIN | EPOLLET) ||
	    watch(drain, drain->stop_fd, EPOLLIN))
		err = -errno;
	else
		err = -pthread_create(&drain->thread, NULL, run, drain);
	if (err)
		free_drain(drain);
	else
		*result = drain;
	return err;
}

void drain__stop(struct drain *drain)
{
	if (!drain)
		return;
	eventfd_write(drain->stop_fd, 1);
	pthread_join(drain->thread, NULL);
	free_drain(drain);
}
