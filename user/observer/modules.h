/* SPDX-License-Identifier: BSD-2-Clause */
/* The mapped binaries of a process that hold a runtime, found by reading its mappings. */
#ifndef JITSNOOP_MODULES_H
#define JITSNOOP_MODULES_H

#include "observer/process.h"

void modules__request_scan(struct process *process);
/* Scans, binds and probes whatever is due. Returns when more will be, or NEVER. */
uint64_t modules__settle(struct process *process);
/*
 * The bound module that a hit came from. The hit alone is enough to make one, so a process can be
 * decoded even if it ended before its mappings were read. NULL if the site is gone.
 */
struct module *modules__for_hit(struct process *process, const struct hit_event *hit,
				const struct site **site);
bool modules__overlap(const struct process *process, uint64_t start, uint64_t end);
void modules__unmap(struct process *process, uint64_t start, uint64_t end);
void modules__fork(struct process *parent, struct process *child);
void modules__clear(struct process *process);

#endif
