// SPDX-License-Identifier: BSD-2-Clause
#include "sampler/sampler.h"

#include <bpf/bpf.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include "base/files.h"
#include "base/log.h"
#include "sampler.skel.h"
#include "sampler/events.h"
#include "sampler/support.h"
#include "sampler/waits.h"

#define RING_BYTES (8U << 20)
#define FLAT_RING_BYTES (2U << 20)
#define ROUND_MS 100

struct sampler {
	struct sampler_options options;
	struct sampler_bpf *bpf;
	struct ring_buffer *ring;
	struct events events;
	struct sample_file file;
	struct processes processes;
	struct backlog backlog;
	struct waits waits;
	/* Samples of processes that are not known, as when one is moved into the cgroup. */
	VEC(struct sample_header) strangers;

	pthread_t thread;
	bool is_running;
	/* Readable when BPF asks for it; the ring itself is whenever it is not empty. */
	int wakeup_fd;
	int stop_fd;
	int notify_fd;
	int error; /* these two are for read_shared() */
	uint64_t count;
};

static size_t ring_bytes(const struct sampler_options *options)
{
	return options->with_stacks ? RING_BYTES : FLAT_RING_BYTES;
}

static int load_programs(struct sampler *sampler, struct kernel *kernel, bool ticks, bool waits)
{
	const struct sampler_options *options = &sampler->options;
	struct sampler_bpf *bpf = sampler->bpf = sampler_bpf__open();

	if (!bpf)
		return -errno;
	bpf->rodata->with_stacks = options->with_stacks;
	bpf->rodata->pidns_ino = kernel->control->pidns_ino;
	bpf->rodata->wakeup_bytes = ring_bytes(options) / 4;
	bpf_map__set_max_entries(bpf->maps.samples, ring_bytes(options));
	if (options->with_stacks)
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
	else if (sampler->options.with_stacks)
		backlog__add(&sampler->backlog, raw_sample__new(record, record + 1));
	else
		sample_file__add(&sampler->file,
				 &(struct sample){ { header->pid, header->time_ns },
						   header->tid,
						   .weight = 1,
						   header->address },
				 NULL);
	return 0;
}

int sampler__new(const struct sampler_options *options, struct kernel *kernel,
		 struct sampler **result)
{
	struct sampler *sampler = *result = xcalloc(1, sizeof(*sampler));
	int err = options->with_stacks ? kernel__check_for_sampling() : 0;

	sampler->options = *options;
	sampler->wakeup_fd = epoll_create1(EPOLL_CLOEXEC);
	sampler->stop_fd = eventfd(0, EFD_CLOEXEC);
	sampler->notify_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	sampler->waits.backlog = &sampler->backlog;
	if (err)
		return err;
	err = load_programs(sampler, kernel, !options->off_cpu, options->off_cpu);
	if (!err)
		sampler->ring = ring_buffer__new(bpf_map__fd(sampler->bpf->maps.samples),
						 take_record, sampler, NULL);
	if (!sampler->ring || sampler->stop_fd < 0 || sampler->notify_fd < 0 ||
	    epoll_ctl(sampler->wakeup_fd, EPOLL_CTL_ADD, bpf_map__fd(sampler->bpf->maps.samples),
		      &(struct epoll_event){ EPOLLIN | EPOLLET }))
		return log_error(
			err ?: -errno,
			"cannot load the BPF programs for sampling: %m; -v tells the details, and --sampler perf does without");
	return 0;
}

/* While the backlog is full the ring fills, and then BPF drops samples and counts them. */
static void drain_ring(void *context)
{
	struct sampler *sampler = context;

	if (!sampler->is_running || !backlog__is_full(&sampler->backlog))
		ring_buffer__consume(sampler->ring);
}

static void list_blocked(struct sampler *sampler)
{
	__cleanup_close int fd = bpf_iter_create(bpf_link__fd(sampler->bpf->links.list_blocked));
	char nothing;

	while (fd >= 0 && read(fd, &nothing, 1) < 0 && errno == EAGAIN)
		continue;
}

/* Samples go first, so that the records of their forks and mappings have been written by then. */
static void drain(struct sampler *sampler)
{
	drain_ring(sampler);
	events__drain(&sampler->events, processes__add_record, &sampler->processes);
	vec_for_each(sample, &sampler->strangers)
		processes__add_running(&sampler->processes, (pid_t)sample->pid, sample->time_ns);
	sampler->strangers.count = 0;
	processes__open_binaries(&sampler->processes);
}

static int output_error(const struct sampler *sampler, int err)
{
	return err ? log_error(err, "cannot write %s: %s", sampler->options.output,
			       file__explain(err))
		   : 0;
}

static int run_round(struct sampler *sampler)
{
	int err;

	if (read_shared(sampler->bpf->bss->untold_waits) > 0)
		list_blocked(sampler);
	drain(sampler);
	err = backlog__unwind(&sampler->backlog, false, drain_ring, sampler);
	return err ?: output_error(sampler, sample_file__flush(&sampler->file));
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
		write_shared(sampler->error, err);
		if (err || backlog__is_filling(&sampler->backlog))
			eventfd_write(sampler->notify_fd, 1);
	}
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

/*
 * The events come first, so that no mapping falls between the reading of /proc and their records.
 */
int sampler__start(struct sampler *sampler, const struct scope *scope)
{
	const struct sampler_options *options = &sampler->options;
	uint64_t period_ns = options->off_cpu ? 0 : NS_PER_SEC / options->frequency;
	int err = sample_file__create(&sampler->file, options->output, period_ns,
				      options->with_stacks);

	if (err)
		return output_error(sampler, err);
	processes__init(&sampler->processes, &sampler->file, options->off_cpu);
	backlog__init(&sampler->backlog, &sampler->processes, options->recording);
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
	drain(sampler);
	sampler->is_running = true;
	err = -pthread_create(&sampler->thread, NULL, run, sampler);
	if (!err)
		return 0;
	sampler->is_running = false;
	return log_error(err, "cannot start the sampler's thread: %m");
}

int sampler__notify_fd(const struct sampler *sampler)
{
	return sampler->notify_fd;
}

int sampler__check(struct sampler *sampler)
{
	eventfd_read(sampler->notify_fd, &(eventfd_t){ 0 });
	return read_shared(sampler->error);
}

uint64_t sampler__count(const struct sampler *sampler)
{
	return read_shared(sampler->count);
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
	drain(sampler);
	stop_ns = now_ns();
	write_shared(sampler->bpf->bss->started_ns, 0);
	sampler_bpf__detach(sampler->bpf);
	events__stop(&sampler->events);
	drain(sampler);
	waits__end_all(&sampler->waits, stop_ns);
}

int sampler__finish(struct sampler *sampler)
{
	int err = sampler->error ?: backlog__unwind(&sampler->backlog, true, drain_ring, sampler);

	return err
		       ?: output_error(sampler, sample_file__finish(&sampler->file,
								    sampler->bpf->bss->dropped));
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
	backlog__free(&sampler->backlog);
	processes__free(&sampler->processes);
	sample_file__close(&sampler->file);
	ring_buffer__free(sampler->ring);
	sampler_bpf__destroy(sampler->bpf);
	vec_free(&sampler->strangers);
	close_pointer(&sampler->stop_fd);
	close_pointer(&sampler->notify_fd);
	close_pointer(&sampler->wakeup_fd);
	free(sampler);
}
