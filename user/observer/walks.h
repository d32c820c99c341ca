/* SPDX-License-Identifier: BSD-2-Clause */
/* Calls the walks and ticks of a process's runtimes when they are due, and spaces the walks. */
#ifndef JITSNOOP_WALKS_H
#define JITSNOOP_WALKS_H

#include "observer/process.h"

/* After a loss: has every runtime walk as if for the first time. */
void walks__request_repair(struct process *process);
/* Probes have been attached late: has every runtime walk for what it did since it last walked. */
void walks__request_catch_up(struct process *process);
/* Returns when more will be due, or NEVER. */
uint64_t walks__run_due(struct process *process);
/* Takes in what the walks have found, without waiting for further events. */
void walks__merge(struct process *process);
/* Is the first walk of some runtime yet to be tried, or soon to be merged? */
bool walks__are_pending(const struct process *process);
/* Has some runtime asked for a walk or a tick? */
bool walks__are_expected(const struct process *process);

#endif
