/* SPDX-License-Identifier: BSD-2-Clause */
/* Per-process queues, and the pool that works through them, one worker per process at a time. */
#ifndef JITSNOOP_SCHEDULER_H
#define JITSNOOP_SCHEDULER_H

#include "observer/process.h"

#define MAX_BEHIND 64

struct scheduler;

/* Up to when every event has been applied. */
struct reach {
	uint64_t all_ns;
	uint64_t others_ns; /* for the processes that are not far behind */
	pid_t behind[MAX_BEHIND];
	size_t nr_behind;
};

/* `notify_fd` is an eventfd, raised when all are ready and when the last process has gone. */
struct scheduler *scheduler__new(struct context *context, int notify_fd);
/* For a process that is in scope from the start, before the workers run. */
struct process *scheduler__add_initial(struct scheduler *scheduler, uint32_t slot);
int scheduler__start(struct scheduler *scheduler);

/* The reader posts events between these two calls. */
void scheduler__begin_posting(struct scheduler *scheduler);
void scheduler__post(struct scheduler *scheduler, const struct event_header *event);
void scheduler__end_posting(struct scheduler *scheduler);
/* Events were lost: looks at the slots for the starts, ends and losses that they told of. */
void scheduler__sweep(struct scheduler *scheduler);

/* Gives every process a turn. */
void scheduler__poke_all(struct scheduler *scheduler);
void scheduler__poke(struct scheduler *scheduler, uint32_t slot);
/* Adds a worker if all are stuck while others wait. */
void scheduler__maintain(struct scheduler *scheduler);
/* How many turns have had events. */
uint64_t scheduler__turns(const struct scheduler *scheduler);
bool scheduler__is_ready(struct scheduler *scheduler);
bool scheduler__is_empty(struct scheduler *scheduler);
void scheduler__reach(struct scheduler *scheduler, struct reach *reach);
void scheduler__stats(struct scheduler *scheduler, struct stats *stats);
/* Ends every process. -ETIMEDOUT if a worker is stuck: nothing may be freed then. */
int scheduler__stop(struct scheduler *scheduler);
void scheduler__free(struct scheduler *scheduler);

#endif
