/* SPDX-License-Identifier: BSD-2-Clause */
/* What mmap, mprotect, mremap and munmap mean for a process's regions and code. */
#ifndef JITSNOOP_MEMORY_H
#define JITSNOOP_MEMORY_H

#include "observer/process.h"

void memory__apply(struct process *process, const struct memory_event *event);
/* Takes in JIT memory that was found among the mappings, where it is not known already. */
void memory__add_existing(struct process *process, const struct jit_mapping *mapping,
			  uint64_t time_ns);

#endif
