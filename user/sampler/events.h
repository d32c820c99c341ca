/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The perf events on a scope. They call the BPF program at each tick, and the kernel writes their
 * records of mappings, forks and thread names to one buffer for each CPU.
 */
#ifndef JITSNOOP_SAMPLER_EVENTS_H
#define JITSNOOP_SAMPLER_EVENTS_H

#include "formats/perf_data.h"
#include "observer/scope.h"

struct cpu_buffer {
	int cpu;
	int fd; /* of an event on jitsnoop itself, which cannot hang up as a target's can */
	struct perf_event_mmap_page *page;
};

/* All zeros is a closed one. */
struct events {
	VEC(struct cpu_buffer) buffers;
	VEC(int) fds;
	bool missed_threads; /* they were being started all the while that the events were opened */
};

/* With a `period_ns` of 0 they give only the records. It logs its errors. */
int events__open(struct events *events, const struct scope *scope, uint64_t period_ns,
		 int program_fd);
/* Calls `fn` for each record that is waiting. Its result is ignored. */
void events__drain(struct events *events, perf_record_fn fn, void *context);
/* Takes them off the targets. What is in the buffers can still be drained. */
void events__stop(struct events *events);
void events__close(struct events *events);

#endif
