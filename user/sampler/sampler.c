// SPDX-License-Identifier: BSD-2-Clause
#include "sampler/sampler.h"

#include <bpf/bpf.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include "base/files.h"
#include "base/log.h"
#include "perf/new_data.h"
#include "sampler.skel.h"
#include "sampler/events.h"
#include "sampler/support.h"
#include "sampler/turns.h"
#include "sampler/waits.h"

#define RING_BYTES (8U << 20)
#define ROUND_MS 100

struct sampler {
	struct sampler_options options;
	struct observer *observer;
	struct sampler_bpf *bpf;
	struct turns turns;

	/* The sampler's thread and the observer's workers share what is under this. */
	pthread_mutex_t lock;
	struct ring_buffer *ring;
	struct events events;
	struct sample_file file;
	struct sample_logger logger;
	struct processes processes;
	struct backlog backlog;
	struct waits waits;
	/* Samples of processes that are not known, as when one is moved into the cgroup. */
	VEC(struct sample_header) strangers;
	uint64_t drained_ns; /* every earlier sample has been taken in. NEVER while none come */

	pthread_t thread;
	bool is_running;
	/* Readable when BPF asks for it; the ring itself is whenever it is not empty. */
	int wakeup_fd;
	int stop_fd;
	int error_fd;
	int error; /* these two are for read_shared() */
	uint64_t count;
};

static int load_programs(struct sampler *sampler, struct kernel *kernel, bool ticks, bool waits)
{
	const struct sampler_options *options = &sampler->options;
	struct sampler_bpf *bpf = sampler->bpf = sampler_bpf__open();

	if (!bpf)
		return -errno;
	bpf->rodata->with_stacks = options->with_stacks;
	bpf->rodata->pidns_ino = kernel->control->pidns_ino;
	bpf->rodata->wakeup_bytes = RING_BYTES / 4;
	bpf->rodata->with_leaves = kernel__may_copy_stacks();
	bpf_map__set_max_entries(bpf->maps.samples, RING_BYTES);
	bpf_map__set_max_entries(bpf->maps.staging, libbpf_num_possible_cpus());
	if (!waits)
		bpf_map__set_max_entries(bpf->maps.threads, 1);
	bpf_program__set_autoload(bpf->progs.on_tick, ticks);
	bpf_program__set_autoload(bpf->progs.on_switch, waits);
	bpf_program__set_autoload(bpf->progs.list_blocked, waits);
	return kernel__share_maps(kernel, bpf->obj) ?: sampler_bpf__load(bpf);
}

int sampler__try_programs(struct kernel *kernel)
{
	struct sampler sampler = { .options.with_stacks = true };
	int err = load_programs(&sampler, kernel, true, true);

	sampler_bpf__destroy(sampler.bpf);
	return err;
}

static int take_record(void *context, void *data, size_t size)
{
	struct sampler *sampler = context;
	const struct sample_record *record = data;
	const struct sample_header *header = data;

	if (header->type == SAMPLE_WOKEN) {
		waits__end(&sampler->waits, header->tid, header->time_ns);
		return 0;
	}
	add_shared(sampler->count, 1);
	if (!processes__know(&sampler->processes, (pid_t)header->pid))
		*vec_add(&sampler->strangers) = *header;
	if (header->type != SAMPLE_RUNNING)
		waits__begin(&sampler->waits, record);
	else if (size > sizeof(*header))
		backlog__add(
			&sampler->backlog,
			taken_sample__new(record, xmemdup(record + 1, size - sizeof(*record))));
	else
		sample_file__add(&sampler->file,
				 &(struct taken_sample){ .record.header = *header, .weight = 1 });
	return 0;
}

/*
 * Samples go first, so that the records of their forks and mappings have been written by then.
 * While the backlog is full the ring fills, and then BPF drops samples and counts them.
 */
static void drain(struct sampler *sampler, bool is_last)
{
	sampler->drained_ns = now_ns();
	if (is_last || !backlog__is_full(&sampler->backlog))
		ring_buffer__consume(sampler->ring);
	events__drain(&sampler->events, processes__add_record, &sampler->processes);
	vec_for_each(sample, &sampler->strangers)
		processes__add_running(&sampler->processes, (pid_t)sample->pid, sample->time_ns);
	sampler->strangers.count = 0;
	processes__open_binaries(&sampler->processes);
	tasks__sort(&sampler->processes.tasks);
	processes__age(&sampler->processes, sampler->drained_ns);
}

static void catch_up(struct turns *turns, uint64_t time_ns)
{
	struct sampler *sampler = container_of(turns, struct sampler, turns);

	if (time_ns > sampler->drained_ns)
		drain(sampler, false);
}

int sampler__new(const struct sampler_options *options, struct observer *observer,
		 struct sampler **result)
{
	struct sampler *sampler = *result = xcalloc(1, sizeof(*sampler));
	int err = options->with_stacks ? kernel__check_for_sampling() : 0;

	*sampler = (struct sampler){
		.options = *options,
		.observer = observer,
		.turns = { .lock = &sampler->lock, &sampler->backlog, catch_up },
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.waits = { &sampler->backlog, observer__kernel(observer) },
		.drained_ns = NEVER,
		.wakeup_fd = epoll_create1(EPOLL_CLOEXEC),
		.stop_fd = eventfd(0, EFD_CLOEXEC),
		.error_fd = eventfd(0, EFD_CLOEXEC),
	};
	processes__init(&sampler->processes, &sampler->file);
	backlog__init(&sampler->backlog, &sampler->processes, options->with_stacks,
		      options->runtimes);
	if (err)
		return err;
	err = load_programs(sampler, observer__kernel(observer), !options->off_cpu,
			    options->off_cpu);
	if (!err)
		sampler->ring = ring_buffer__new(bpf_map__fd(sampler->bpf->maps.samples),
						 take_record, sampler, NULL);
	if (!sampler->ring || sampler->stop_fd < 0 || sampler->error_fd < 0 ||
	    epoll_ctl(sampler->wakeup_fd, EPOLL_CTL_ADD, bpf_map__fd(sampler->bpf->maps.samples),
		      &(struct epoll_event){ EPOLLIN | EPOLLET }))
		return log_error(
			err ?: -errno,
			"cannot load the BPF programs for sampling: %m; -v tells the details, and --sampler perf does without");
	turns__add_sink(&sampler->turns, observer);
	return 0;
}

void sampler__use_recorder(struct sampler *sampler, struct recorder *recorder)
{
	struct store *store = recorder__store(recorder);

	sampler->backlog.code.recorder = recorder;
	sampler->backlog.no_lines = store->options.no_lines;
	if (sampler->options.output)
		return;
	sampler->logger.writer =
		(struct log_writer){ store, NS_PER_SEC / sampler->options.frequency };
	backlog__use_logger(&sampler->backlog, &sampler->logger);
}

static void list_blocked(struct sampler *sampler)
{
	__cleanup_close int fd = bpf_iter_create(bpf_link__fd(sampler->bpf->links.list_blocked));
	char nothing;

	while (fd >= 0 && read(fd, &nothing, 1) < 0 && errno == EAGAIN)
		continue;
}

static int output_error(const struct sampler *sampler, int err)
{
	return err ? log_error(err, "cannot write %s: %s", sampler->options.output,
			       file__explain(err))
		   : 0;
}

static int run_round(struct sampler *sampler)
{
	int err = 0;

	if (read_shared(sampler->bpf->bss->untold_waits) > 0)
		list_blocked(sampler);
	pthread_mutex_lock(&sampler->lock);
	drain(sampler, false);
	backlog__sweep(&sampler->backlog, false);
	for (const struct queue *queue = sampler->backlog.queues; queue; queue = queue->hh.next) {
		if (queue->samples && queue->process)
			observer__poke_one(sampler->observer, queue->slot_index);
	}
	if (sampler->backlog.logger) {
		backlog__tidy(&sampler->backlog);
		sample_logger__flush(&sampler->logger, sampler__dropped(sampler));
	} else {
		err = sample_file__flush(&sampler->file);
	}
	pthread_mutex_unlock(&sampler->lock);
	return output_error(sampler, err);
}

static void *run(void *argument)
{
	struct sampler *sampler = argument;
	__cleanup_vec VEC(struct pollfd) fds = {};
	int err = 0;

	*vec_add(&fds) = (struct pollfd){ sampler->stop_fd, POLLIN };
	*vec_add(&fds) = (struct pollfd){ sampler->wakeup_fd, POLLIN };
	vec_for_each(buffer, &sampler->events.buffers)
		*vec_add(&fds) = (struct pollfd){ buffer->fd, POLLIN };
	while (!err && (poll(fds.items, fds.count, ROUND_MS) < 0 || !fds.items[0].revents)) {
		epoll_wait(sampler->wakeup_fd, &(struct epoll_event){}, 1, 0);
		err = run_round(sampler);
	}
	write_shared(sampler->error, err);
	if (err)
		eventfd_write(sampler->error_fd, 1);
	return NULL;
}

static void add_running(void *processes, pid_t pid)
{
	processes__add_running(processes, pid, 0);
}

static int attach_to_scheduler(struct sampler *sampler)
{
	struct sampler_bpf *bpf = sampler->bpf;

	bpf->links.on_switch = bpf_program__attach(bpf->progs.on_switch);
	if (bpf->links.on_switch)
		bpf->links.list_blocked = bpf_program__attach(bpf->progs.list_blocked);
	return bpf->links.list_blocked ? 0
				       : log_error(-errno, "cannot attach to the scheduler: %m");
}

/* The events come first, so that no mapping falls between /proc and their records. */
static int start_events(struct sampler *sampler, const struct scope *scope)
{
	const struct sampler_options *options = &sampler->options;
	uint64_t period_ns = options->off_cpu ? 0 : NS_PER_SEC / options->frequency;
	int err;

	new_data__init(&sampler->file.data, period_ns, options->with_stacks);
	err = options->output ? sample_file__create(&sampler->file, options->output) : 0;
	if (err)
		return output_error(sampler, err);
	processes__add_kernel(&sampler->processes, options->off_cpu);
	err = events__open(&sampler->events, scope, period_ns,
			   bpf_program__fd(sampler->bpf->progs.on_tick));
	if (!err && options->off_cpu)
		err = attach_to_scheduler(sampler);
	if (err)
		return err;
	if (sampler->events.missed_threads)
		log_warn(
			"threads began while sampling was being set up; a few may have no samples");
	scope__for_each(scope, add_running, &sampler->processes);
	write_shared(sampler->bpf->bss->started_ns, now_ns());
	if (options->off_cpu)
		list_blocked(sampler);
	drain(sampler, false);
	return 0;
}

int sampler__start(struct sampler *sampler, const struct scope *scope)
{
	int err;

	pthread_mutex_lock(&sampler->lock);
	err = start_events(sampler, scope);
	pthread_mutex_unlock(&sampler->lock);
	if (err)
		return err;
	sampler->is_running = true;
	err = -pthread_create(&sampler->thread, NULL, run, sampler);
	if (!err)
		return 0;
	sampler->is_running = false;
	return log_error(err, "cannot start the sampler's thread: %m");
}

int sampler__error_fd(const struct sampler *sampler)
{
	return sampler->error_fd;
}

int sampler__error(const struct sampler *sampler)
{
	return read_shared(sampler->error);
}

uint64_t sampler__count(const struct sampler *sampler)
{
	return read_shared(sampler->count);
}

uint64_t sampler__dropped(const struct sampler *sampler)
{
	return read_shared(sampler->bpf->bss->dropped);
}

void sampler__stop(struct sampler *sampler)
{
	uint64_t stop_ns;

	if (!sampler->is_running)
		return;
	eventfd_write(sampler->stop_fd, 1);
	pthread_join(sampler->thread, NULL);
	sampler->is_running = false;
	if (sampler->options.off_cpu)
		list_blocked(sampler);
	pthread_mutex_lock(&sampler->lock);
	drain(sampler, true);
	stop_ns = now_ns();
	write_shared(sampler->bpf->bss->started_ns, 0);
	sampler_bpf__detach(sampler->bpf);
	events__stop(&sampler->events);
	drain(sampler, true);
	waits__end_all(&sampler->waits, stop_ns);
	sampler->drained_ns = NEVER;
	pthread_mutex_unlock(&sampler->lock);
}

int sampler__finish(struct sampler *sampler)
{
	if (sampler->error)
		return sampler->error;
	backlog__sweep(&sampler->backlog, true);
	if (sampler->options.output)
		return output_error(sampler,
				    sample_file__finish(&sampler->file, sampler__dropped(sampler)));
	sample_logger__flush(&sampler->logger, sampler__dropped(sampler));
	log_writer__close(&sampler->logger.writer);
	return 0;
}

struct natives *sampler__natives(struct sampler *sampler)
{
	return &sampler->processes.natives;
}

void sampler__free(struct sampler *sampler)
{
	if (!sampler)
		return;
	sampler__stop(sampler);
	waits__end_all(&sampler->waits, 0);
	events__close(&sampler->events);
	sample_logger__free(&sampler->logger);
	backlog__free(&sampler->backlog);
	processes__free(&sampler->processes);
	sample_file__close(&sampler->file);
	ring_buffer__free(sampler->ring);
	sampler_bpf__destroy(sampler->bpf);
	vec_free(&sampler->strangers);
	close_pointer(&sampler->stop_fd);
	close_pointer(&sampler->error_fd);
	close_pointer(&sampler->wakeup_fd);
	free(sampler);
}
