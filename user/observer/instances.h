/* SPDX-License-Identifier: BSD-2-Clause */
/* The runtimes of a process: binding them to its modules, and telling them of its memory. */
#ifndef JITSNOOP_INSTANCES_H
#define JITSNOOP_INSTANCES_H

#include "observer/instance.h"
#include "observer/module.h"

/*
 * Binds the module to each runtime that was detected in it. Its code is valid from `since_ns`.
 * While the module itself is not `bound`, that is only for the runtimes that read source frames.
 */
void instances__bind(struct process *process, const struct module *module, uint64_t since_ns);
/* Ends the runtimes that were detected in the module, with their functions. */
void instances__unbind(struct process *process, const struct module *module, uint64_t time_ns);
/* Tells each runtime whether it has probes, after some were attached or taken away. */
void instances__note_probes(struct process *process);
void instances__fork(struct process *parent, struct process *child, uint64_t time_ns);
void instances__clear(struct process *process);

void instances__tell_executable(struct process *process, uint64_t start, uint64_t size,
				uint64_t time_ns);
void instances__tell_unmapped(struct process *process, uint64_t start, uint64_t size,
			      uint64_t time_ns);
void instances__list(const struct process *process, const char *names[MAX_LISTED_RUNTIMES]);

#endif
