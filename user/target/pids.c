// SPDX-License-Identifier: BSD-2-Clause
#include "target/pids.h"

#include "base/files.h"

int pids__list(pids_t *pids, const char *folder)
{
	__cleanup_strings strings_t names = {};
	int err = file__list(AT_FDCWD, folder, &names);

	vec_for_each(name, &names) {
		pid_t pid = (pid_t)strtol(*name, NULL, 10);

		if (pid > 0)
			*vec_add(pids) = pid;
	}
	return err;
}

void pids__read(pids_t *pids, const char *path)
{
	__cleanup_fclose FILE *file = fopen(path, "re");
	pid_t pid;

	while (file && fscanf(file, "%d", &pid) == 1) {
		if (pid)
			*vec_add(pids) = pid;
	}
}

void pids__list_children(pids_t *pids, pid_t pid)
{
	__cleanup_free char *folder = xasprintf("/proc/%d/task", pid);
	__cleanup_vec pids_t threads = {};

	pids__list(&threads, folder);
	vec_for_each(tid, &threads) {
		__cleanup_free char *path = xasprintf("%s/%d/children", folder, *tid);

		pids__read(pids, path);
	}
}

bool pids__contain(const pids_t *pids, pid_t pid)
{
	vec_for_each(item, pids) {
		if (*item == pid)
			return true;
	}
	return false;
}
