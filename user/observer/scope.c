// SPDX-License-Identifier: BSD-2-Clause
#include "observer/scope.h"

#include "base/log.h"
#include "target/target.h"

int scope__check_proc(void)
{
	char self[16] = "";

	if (readlink("/proc/self", self, sizeof(self) - 1) > 0 &&
	    strtol(self, NULL, 10) == getpid())
		return 0;
	return log_error(
		-ENOENT,
		"/proc is not that of this PID namespace; mount it, as `unshare --mount-proc` does");
}

int scope__check_pid(pid_t pid)
{
	struct target_status status;
	struct target target;
	int err;

	if (target__status(pid, &status))
		return log_error(-ESRCH, "there is no process %d; find the PID with ps or pgrep",
				 pid);
	if (status.tgid != pid)
		return log_error(-EINVAL, "%d is a thread of process %d; use -p %d", pid,
				 status.tgid, status.tgid);
	err = target__open(&target, pid);
	target__close(&target);
	if (err == -ESRCH)
		return log_error(err,
				 "process %d has ended or is a kernel thread; give a live process",
				 pid);
	if (err)
		return log_error(err, "cannot read process %d: %m; %s", pid,
				 geteuid() ? "run as root, with sudo"
					   : "jitsnoop needs CAP_SYS_PTRACE");
	return 0;
}

void scope__for_each(const struct scope *scope, scope_fn fn, void *context)
{
	__cleanup_vec pids_t pids = {};

	if (scope->kind == SCOPE_ALL)
		pids__list(&pids, "/proc");
	else if (scope->kind == SCOPE_CGROUP)
		cgroup__list(&scope->cgroup, &pids);
	vec_for_each(pid, &scope->pids)
		*vec_add(&pids) = *pid;
	for (size_t i = 0; i < pids.count; i++) {
		pid_t pid = pids.items[i];

		if (pid == getpid() || (scope->kind == SCOPE_PIDS &&
					pids__contain(&(pids_t){ pids.items, i, i }, pid)))
			continue;
		fn(context, pid);
		if (scope->kind == SCOPE_PIDS && !scope->no_inherit)
			pids__list_children(&pids, pid);
	}
}

void scope__free(struct scope *scope)
{
	vec_free(&scope->pids);
	cgroup__close(&scope->cgroup);
}
