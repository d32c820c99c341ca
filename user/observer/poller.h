/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The thread that stands in for the BPF programs where the kernel refuses them. It reads /proc, and
 * posts the starts, execs, ends and new mappings that it finds, as events.
 */
#ifndef JITSNOOP_POLLER_H
#define JITSNOOP_POLLER_H

#include "observer/scheduler.h"
#include "observer/scope.h"

struct poller;

/* Call it after the first processes have been given their slots, and before any can end. */
struct poller *poller__new(struct kernel *kernel, struct scheduler *scheduler,
			   const struct scope *scope);
int poller__start(struct poller *poller);
/* Ends the thread and frees the poller. */
void poller__stop(struct poller *poller);

#endif
