// SPDX-License-Identifier: BSD-2-Clause
#include "calls/breakpoint.h"

#include <bpf/bpf.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "calls.skel.h"
#include "target/target.h"

#define MAX_TRIES 8

static void close_events(struct breakpoint *breakpoint)
{
	vec_for_each(event, &breakpoint->events)
		close(*event);
	vec_free(&breakpoint->events);
}

static int open_event(struct breakpoint *breakpoint, struct calls_bpf *bpf, pid_t tid)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_BREAKPOINT,
		.size = sizeof(attr),
		.bp_type = HW_BREAKPOINT_X,
		.bp_addr = breakpoint->key.address,
		.bp_len = sizeof(long),
		.sample_period = 1,
		.disabled = true,
		.exclude_kernel = true,
		.inherit = true,
		.inherit_thread = true,
		.remove_on_exec = true,
	};
	int fd = (int)syscall(SYS_perf_event_open, &attr, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);

	if (fd < 0)
		return errno == ESRCH ? 0 : -errno;
	*vec_add(&breakpoint->events) = fd;
	if (ioctl(fd, PERF_EVENT_IOC_SET_BPF, bpf_program__fd(bpf->progs.on_breakpoint)))
		return -errno;
	return 0;
}

/*
 * A thread that starts meanwhile may or may not have inherited an event, and giving it a second
 * one would double its count.
 */
static int open_events(struct breakpoint *breakpoint, struct calls_bpf *bpf)
{
	__cleanup_free char *folder = xasprintf("/proc/%llu/task", breakpoint->key.pid);
	__cleanup_vec pids_t before = {}, after = {};
	int err = pids__list(&before, folder) ? -ESRCH : 0;

	close_events(breakpoint);
	vec_for_each(tid, &before)
		err = err ?: open_event(breakpoint, bpf, *tid);
	pids__list(&after, folder);
	breakpoint->all_threads = true;
	vec_for_each(tid, &after)
		breakpoint->all_threads &= pids__contain(&before, *tid);
	if (!err && !breakpoint->events.count)
		return -ESRCH;
	return err;
}

static void switch_events(const struct breakpoint *breakpoint, unsigned long request)
{
	vec_for_each(event, &breakpoint->events)
		ioctl(*event, request, 0);
}

int breakpoint__set(struct breakpoint *breakpoint, struct calls_bpf *bpf, pid_t pid,
		    uint64_t address)
{
	static const struct breakpoint_hits none = { .produced_bytes = UINT64_MAX };
	int err = 0;

	*breakpoint = (struct breakpoint){ .key = { pid, address } };
	for (int i = 0; !err && !breakpoint->all_threads && i < MAX_TRIES; i++)
		err = open_events(breakpoint, bpf);
	if (!err)
		err = bpf_map_update_elem(bpf_map__fd(bpf->maps.breakpoints), &breakpoint->key,
					  &none, BPF_ANY);
	if (err)
		close_events(breakpoint);
	else
		switch_events(breakpoint, PERF_EVENT_IOC_ENABLE);
	return err;
}

static uint64_t hits_since(const struct breakpoint_hits *hits, uint64_t time_ns)
{
	uint64_t before = hits->hits;

	for (size_t i = 0; i < MIN(hits->nr_marks, BREAKPOINT_MARKS); i++) {
		if (hits->marks[i].time_ns >= time_ns)
			before = MIN(before, hits->marks[i].hits_before);
	}
	return hits->hits - before;
}

/* The count is the kernel's own: it may skip a BPF program, but never that. */
uint64_t breakpoint__remove(struct breakpoint *breakpoint, struct calls_bpf *bpf, uint64_t end_ns)
{
	int map = bpf_map__fd(bpf->maps.breakpoints);
	struct breakpoint_hits hits = {};
	uint64_t total = 0, count;

	switch_events(breakpoint, PERF_EVENT_IOC_DISABLE);
	vec_for_each(event, &breakpoint->events) {
		if (read(*event, &count, sizeof(count)) == sizeof(count))
			total += count;
	}
	close_events(breakpoint);
	bpf_map_lookup_elem(map, &breakpoint->key, &hits);
	bpf_map_delete_elem(map, &breakpoint->key);
	return total - MIN(total, hits_since(&hits, end_ns));
}
