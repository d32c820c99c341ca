/* SPDX-License-Identifier: BSD-2-Clause */
/* The runtimes of a process: binding them to its modules, and telling them of its memory. */
#ifndef JITSNOOP_INSTANCES_H
#define JITSNOOP_INSTANCES_H

#include "observer/process.h"

/* NULL if the process has no such runtime, or it has failed. */
struct instance *instances__find(const struct process *process, const struct jit_runtime *runtime);
/* Binds the module to each runtime that was detected in it. Its code is valid from `since_ns`. */
void instances__bind(struct process *process, const struct module *module, uint64_t since_ns);
/* Ends the runtimes that were detected in the module, with their functions. */
void instances__unbind(struct process *process, const struct module *module);
void instances__fork(struct process *parent, struct process *child);
void instances__clear(struct process *process);

void instances__tell_executable(struct process *process, uint64_t start, uint64_t size);
void instances__tell_unmapped(struct process *process, uint64_t start, uint64_t size);
/* Does the runtime have probes that could not be attached? */
bool instance__lacks_probes(const struct instance *instance);
void instances__list(const struct process *process, const char *names[MAX_LISTED_RUNTIMES]);

#endif
