/* SPDX-License-Identifier: BSD-2-Clause */
/* Which files are probed in a process, and when. A link follows an exec, but not a fork. */
#ifndef JITSNOOP_ATTACH_H
#define JITSNOOP_ATTACH_H

#include "observer/process.h"

void attach__init(struct process *process);
void attach__free(struct process *process);

/*
 * Probes the file, now or once that is safe, unless it is probed already. It has been mapped since
 * `since_ns`, unless 0.
 */
void attach__file(struct process *process, struct file *file, uint64_t since_ns);
/* The process has put a copy in place of the file's text, so probes there would never fire. */
void attach__refuse_copied(struct process *process, struct file *file);
/* Has the file probed ahead of the exec that the process is about to make, if that is safe. */
void attach__expect_after_exec(struct process *process, struct file *file);
/* Probes the files that the process is expected to use. False if there are none. */
bool attach__expected(struct process *process);
/* Tries again what had to wait. Lowers `deadline_ns` to the next try. True if it attached any. */
bool attach__retry(struct process *process, uint64_t *deadline_ns);
bool attach__is_live(const struct process *process, const struct file *file);
/* The files that it has, or is to have, probes in. NULL past the last. */
const struct file *attach__nth_file(const struct process *process, size_t index);
/* Would a child be without probes for a moment? */
bool attach__has_gap_at_fork(const struct process *process);

/* A child is expected to use what its parent and its siblings do. */
void attach__fork(struct process *parent, struct process *child);
void attach__exec(struct process *process);
/* A thread has ended that links may have been tied to. */
void attach__end_thread(struct process *process, pid_t tid, uint64_t time_ns);
/* When that happened, until the links have been replaced. Otherwise 0. */
uint64_t attach__unprobed_since_ns(const struct process *process);
/*
 * If probes have stopped firing, has them attached anew and returns when they stopped; else 0. It
 * may lower `deadline_ns` instead.
 */
uint64_t attach__replace_dead(struct process *process, uint64_t *deadline_ns);

#endif
