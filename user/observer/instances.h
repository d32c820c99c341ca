/* SPDX-License-Identifier: BSD-2-Clause */
/* The runtimes of a process: binding them, and calling their walks and ticks when due. */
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
void instances__request_repair(struct process *process);
void instance__request_walk(struct instance *instance);
/* Returns when more will be due, or NEVER. */
uint64_t instances__run_due(struct process *process);
/* Is the first walk of some runtime yet to be tried, or to be merged? */
bool instances__are_walking(const struct process *process);
void instances__list(const struct process *process, const char *names[MAX_LISTED_RUNTIMES]);

#endif
