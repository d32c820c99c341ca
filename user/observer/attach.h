/* SPDX-License-Identifier: BSD-2-Clause */
/* Which files are probed in a process. A link follows an exec, but not a fork. */
#ifndef JITSNOOP_ATTACH_H
#define JITSNOOP_ATTACH_H

#include "observer/process.h"

/* Probes the file unless it is probed already. It has been mapped since `since_ns`, unless 0. */
void attach__file(struct process *process, struct file *file, uint64_t since_ns);
/* Probes the files that the process is expected to use. */
void attach__expected(struct process *process);
bool attach__is_live(const struct process *process, const struct file *file);
/* A child is expected to use what its parent and its siblings do. */
void attach__fork(struct process *parent, struct process *child);
/* The thread that the links were tied to has ended. */
void attach__move_anchor(struct process *process);
void attach__free(struct process *process);

#endif
