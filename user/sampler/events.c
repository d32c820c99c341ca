// SPDX-License-Identifier: BSD-2-Clause
#include "sampler/events.h"

#include <bpf/libbpf.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/log.h"

#define BUFFER_BYTES (512ULL << 10)
#define MAX_TRIES 8

struct opener {
	struct events *events;
	struct perf_event_attr attr;
	int program_fd;
};

static int open_event(struct perf_event_attr *attr, int target, int cpu, unsigned long flags)
{
	int fd = (int)syscall(SYS_perf_event_open, attr, target, cpu, -1,
			      flags | PERF_FLAG_FD_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

static struct perf_event_attr plain_attr(void)
{
	return (struct perf_event_attr){
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(struct perf_event_attr),
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
		.sample_id_all = true,
		.disabled = true,
		.use_clockid = true,
		.clockid = CLOCK_MONOTONIC,
		.watermark = true,
		.wakeup_watermark = BUFFER_BYTES / 4,
	};
}

static int open_buffers(struct events *events)
{
	struct perf_event_attr attr = plain_attr();

	for (int cpu = 0; cpu < libbpf_num_possible_cpus(); cpu++) {
		__cleanup_close int fd = open_event(&attr, 0, cpu, 0);
		void *page;

		if (fd < 0)
			return fd;
		page = mmap(NULL, page_bytes() + BUFFER_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED,
			    fd, 0);
		/* The CPU is offline. */
		if (page == MAP_FAILED && errno == ENODEV)
			continue;
		if (page == MAP_FAILED)
			return -errno;
		*vec_add(&events->buffers) = (struct cpu_buffer){ cpu, take(fd, -1), page };
	}
	return 0;
}

/* `target` is a thread, a cgroup's descriptor or -1. A thread may have ended. */
static int open_on_each_cpu(struct opener *opener, int target, unsigned long flags)
{
	vec_for_each(buffer, &opener->events->buffers) {
		int fd = open_event(&opener->attr, target, buffer->cpu, flags);

		if (fd == -ESRCH || fd == -ENODEV)
			continue;
		if (fd < 0)
			return fd;
		*vec_add(&opener->events->fds) = fd;
		if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, buffer->fd) ||
		    (opener->attr.sample_period &&
		     ioctl(fd, PERF_EVENT_IOC_SET_BPF, opener->program_fd)))
			return -errno;
	}
	return 0;
}

static void add_threads(void *tids, pid_t pid)
{
	__cleanup_free char *folder = xasprintf("/proc/%d/task", pid);

	pids__list(tids, folder);
}

/*
 * A thread that starts meanwhile may or may not have inherited an event, and a second one would
 * double its samples. So all are opened again if there is a new one.
 */
static int open_on_threads(struct opener *opener, const struct scope *scope)
{
	struct events *events = opener->events;
	int err = 0;

	opener->attr.inherit = true;
	opener->attr.inherit_thread = scope->no_inherit;
	events->missed_threads = true;
	for (int i = 0; !err && events->missed_threads && i < MAX_TRIES; i++) {
		__cleanup_vec pids_t before = {}, after = {};

		events__stop(events);
		scope__for_each(scope, add_threads, &before);
		vec_for_each(tid, &before)
			err = err ?: open_on_each_cpu(opener, *tid, 0);
		scope__for_each(scope, add_threads, &after);
		events->missed_threads = false;
		vec_for_each(tid, &after)
			events->missed_threads |= !pids__contain(&before, *tid);
	}
	return err;
}

static int open_on_scope(struct opener *opener, const struct scope *scope)
{
	__cleanup_close int cgroup = -1;

	if (scope->kind == SCOPE_PIDS)
		return open_on_threads(opener, scope);
	if (scope->kind == SCOPE_ALL)
		return open_on_each_cpu(opener, -1, 0);
	cgroup = open(scope->cgroup.folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return cgroup < 0 ? -errno : open_on_each_cpu(opener, cgroup, PERF_FLAG_PID_CGROUP);
}

static const char *advise(int err)
{
	if (err == -EMFILE)
		return "each thread takes a descriptor for each CPU; raise `ulimit -n`, or give its cgroup";
	if (err == -ENOENT)
		return "the cgroup needs the perf_event controller, which a version 1 hierarchy may have taken";
	return "jitsnoop needs perf_event_open() and CAP_PERFMON, or CAP_SYS_ADMIN where kernel.perf_event_paranoid is over 2";
}

int events__open(struct events *events, const struct scope *scope, uint64_t period_ns,
		 int program_fd)
{
	struct opener opener = { events, plain_attr(), program_fd };
	struct perf_event_attr *attr = &opener.attr;
	int err;

	attr->config = period_ns ? PERF_COUNT_SW_CPU_CLOCK : PERF_COUNT_SW_DUMMY;
	attr->sample_period = period_ns;
	attr->exclude_idle = true;
	attr->mmap = attr->mmap2 = attr->build_id = attr->comm = attr->comm_exec = attr->task =
		true;
	err = open_buffers(events) ?: open_on_scope(&opener, scope);
	vec_for_each(fd, &events->fds) {
		if (!err && ioctl(*fd, PERF_EVENT_IOC_ENABLE, 0))
			err = -errno;
	}
	return err ? log_error(err, "cannot sample: %m; %s", advise(err)) : 0;
}

static void copy_out(const struct cpu_buffer *buffer, uint64_t position, void *out, size_t size)
{
	const char *data = (const char *)buffer->page + page_bytes();
	size_t at = position % BUFFER_BYTES, first = MIN(size, BUFFER_BYTES - at);

	memcpy(out, data + at, first);
	memcpy((char *)out + first, data, size - first);
}

void events__drain(struct events *events, perf_record_fn fn, void *context)
{
	uint64_t words[(UINT16_MAX + 1) / sizeof(uint64_t)];
	struct perf_event_header header;

	vec_for_each(buffer, &events->buffers) {
		uint64_t head = read_shared(buffer->page->data_head),
			 tail = buffer->page->data_tail;

		for (; tail < head; tail += header.size) {
			copy_out(buffer, tail, &header, sizeof(header));
			copy_out(buffer, tail, words, header.size);
			fn(context, &(struct perf_record){ header.type, header.misc,
							   (const uint8_t *)words, header.size });
		}
		write_shared(buffer->page->data_tail, tail);
	}
}

void events__stop(struct events *events)
{
	vec_for_each(fd, &events->fds)
		close(*fd);
	vec_free(&events->fds);
}

void events__close(struct events *events)
{
	events__stop(events);
	vec_for_each(buffer, &events->buffers) {
		munmap(buffer->page, page_bytes() + BUFFER_BYTES);
		close(buffer->fd);
	}
	vec_free(&events->buffers);
}
