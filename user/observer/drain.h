/* SPDX-License-Identifier: BSD-2-Clause */
/* The thread that empties the ring into the processes' queues, and does nothing else. */
#ifndef JITSNOOP_DRAIN_H
#define JITSNOOP_DRAIN_H

#include "observer/scheduler.h"

struct drain;

int drain__start(struct kernel *kernel, struct scheduler *scheduler, struct drain **result);
/* Posts what is left in the ring, ends the thread and frees the drain. */
void drain__stop(struct drain *drain);

#endif
