/* SPDX-License-Identifier: BSD-2-Clause */
/* The life of a process in the observer: hands each of its events to the part that it is for. */
#ifndef JITSNOOP_DISPATCH_H
#define JITSNOOP_DISPATCH_H

#include "observer/process.h"

/* With `has_past`, it may hold JIT memory that no event will tell of. */
struct process *dispatch__new(struct context *context, struct slot *slot, uint64_t time_ns,
			      bool has_past);
void dispatch__free(struct process *process);
/* Starts a child off as its parent is now, if that is known. The caller has the turn of both. */
void dispatch__fork(struct process *parent, struct process *child, const struct task_event *event);
void dispatch__apply(struct process *process, const struct event_header *event);
/* Passes over an event that there is no time for, unless it tells of a start or an end. */
void dispatch__skip(struct process *process, const struct event_header *event);
/* Does what is due after a batch of events, and returns when more will be, or NEVER. */
uint64_t dispatch__settle(struct process *process);
/* The time up to which the sinks have all that happened. */
uint64_t dispatch__reach_ns(const struct process *process);
/* Does that time move on with the clock, for as long as no event comes? */
bool dispatch__is_at_rest(const struct process *process);
/* Has it ended with no event left that will say so? */
bool dispatch__missed_its_end(const struct process *process);
/* Ends it without an event. `alive` if it is only the observing that ends. */
void dispatch__end(struct process *process, bool alive);

#endif
