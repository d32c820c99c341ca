/* SPDX-License-Identifier: BSD-2-Clause */
/* Which processes the user wants observed. */
#ifndef JITSNOOP_SCOPE_H
#define JITSNOOP_SCOPE_H

#include "events.h"
#include "target/cgroup.h"

struct scope {
	enum scope_kind kind;
	pids_t pids;
	bool no_inherit;
	struct cgroup cgroup;
};

typedef void (*scope_fn)(void *context, pid_t pid);

/* Logs and fails if /proc is another PID namespace's: we would read the wrong processes. */
int scope__check_proc(void);
/* Logs and fails unless the PID is a live process's, and one that we may read. */
int scope__check_pid(pid_t pid);
/*
 * Calls `fn` for each process now in scope. A parent comes before its children are listed, so that
 * one forked meanwhile is not missed by a caller who starts to follow forks in `fn`.
 */
void scope__for_each(const struct scope *scope, scope_fn fn, void *context);
void scope__free(struct scope *scope);

#endif
