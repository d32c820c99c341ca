/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The thread that maintains the catalog. A writer of a probed file waits until the probes are gone,
 * so their removal must not depend on a thread that may be blocked on its output, or exporting.
 */
#ifndef JITSNOOP_KEEPER_H
#define JITSNOOP_KEEPER_H

#include "observer/scheduler.h"

struct keeper;

/* SIGIO must be blocked in every thread. */
int keeper__start(struct context *context, struct scheduler *scheduler, struct keeper **result);
/* Once every process has ended: has it remove all that is attached, without waiting for that. */
void keeper__finish(struct keeper *keeper);
/* Waits for it to have finished. */
void keeper__free(struct keeper *keeper);

#endif
