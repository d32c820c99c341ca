/* SPDX-License-Identifier: BSD-2-Clause */
/* The observer as commands use it. These functions log their errors. */
#ifndef JITSNOOP_OBSERVER_H
#define JITSNOOP_OBSERVER_H

#include "observer/scheduler.h"
#include "observer/scope.h"

#define DEFAULT_RING_BYTES (16U << 20)

struct observer_options {
	struct scope scope;
	runtimes_t runtimes;
	size_t ring_bytes;
	bool classic_links;
	bool no_probes;
};

struct observer;

/* Loads the BPF programs; nothing is observed yet. SIGIO must be blocked in every thread. */
int observer__new(const struct observer_options *options, struct observer **result);
void observer__add_sink(struct observer *observer, struct sink *sink);
struct kernel *observer__kernel(struct observer *observer);
/* `expected` are the paths of files that the one process in scope is about to map, or NULL. */
int observer__start(struct observer *observer, const strings_t *expected);
/* Becomes readable when the observer may have become ready, or empty. It is an eventfd. */
int observer__notify_fd(const struct observer *observer);
/* Are the processes that were in scope at the start probed, and their code reported? */
bool observer__is_ready(struct observer *observer);
bool observer__is_empty(struct observer *observer);
/* Call it about once a second. */
void observer__maintain(struct observer *observer);
/* Has every sink's flush() called for every process. */
void observer__poke(struct observer *observer);
/* The same for one. Any thread may call it. */
void observer__poke_one(struct observer *observer, uint32_t slot_index);
/* How far the sinks have been told of everything, and been flushed. */
void observer__reach(struct observer *observer, struct reach *reach);
/* The caller frees stats->processes. */
void observer__stats(struct observer *observer, struct stats *stats);
/*
 * Reports every process as ended, and begins to remove all probes and leases. After an error a
 * thread is stuck, and nothing may be freed.
 */
int observer__stop(struct observer *observer);
/* Waits for the kernel to remove the probes. */
void observer__free(struct observer *observer);

#endif
