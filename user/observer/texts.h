/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The native code of a process that perf cannot name by itself: text that the process has replaced
 * with a copy, as on huge pages, and all of it once the main thread has ended, since perf then
 * reads an empty list of mappings.
 */
#ifndef JITSNOOP_TEXTS_H
#define JITSNOOP_TEXTS_H

#include "observer/process.h"

/*
 * Does memory that no ELF file backs lie where a binary's code belongs? `next` is the first mapping
 * above it of a file's data. If so, narrows `copy` to that code, and gives the binary's bias.
 */
bool texts__find_copy(struct process *process, struct jit_mapping *copy,
		      const struct jit_mapping *next, uint64_t *bias);
void texts__add_mapped(struct process *process, const struct jit_mapping *mapping);
/* When to scan again for a copy that was still being made, or NEVER. */
uint64_t texts__next_scan(const struct process *process, uint64_t scanned_ns);
bool texts__overlap(const struct process *process, uint64_t start, uint64_t end);
/* Forgets those that overlap the range. */
void texts__unmap(struct process *process, uint64_t start, uint64_t end);
void texts__fork(const struct process *parent, struct process *child);

#endif
