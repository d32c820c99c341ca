/* SPDX-License-Identifier: BSD-2-Clause */
/* Lists of processes and threads, as /proc and cgroups give them. */
#ifndef JITSNOOP_PIDS_H
#define JITSNOOP_PIDS_H

#include "base/util.h"

/* Every PID is below it. */
#define PID_LIMIT (1U << 22)

typedef VEC(pid_t) pids_t;

/* Adds the numbers that name the entries of a folder such as /proc or /proc/PID/task. */
int pids__list(pids_t *pids, const char *folder);
/* Adds the children of every thread of a process. */
void pids__list_children(pids_t *pids, pid_t pid);
/* Adds the PIDs that a file lists. A 0, which stands for one outside our namespace, is skipped. */
void pids__read(pids_t *pids, const char *path);
bool pids__contain(const pids_t *pids, pid_t pid);

#endif
