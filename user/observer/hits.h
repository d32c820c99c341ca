/* SPDX-License-Identifier: BSD-2-Clause */
/* Puts the chunks of each probe hit together, and hands the hit to its runtimes. */
#ifndef JITSNOOP_HITS_H
#define JITSNOOP_HITS_H

#include "observer/process.h"

void hits__add_chunk(struct process *process, const struct chunk_event *chunk);
void hits__deliver(struct process *process, const struct hit_event *event);
void hits__clear(struct process *process);

#endif
