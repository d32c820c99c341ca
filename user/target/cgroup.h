/* SPDX-License-Identifier: BSD-2-Clause */
/* Version 2 cgroups: finding one, and listing who is in it. */
#ifndef JITSNOOP_CGROUP_H
#define JITSNOOP_CGROUP_H

#include "target/pids.h"

#define CONTAINER_ID_LENGTH 64
#define MOUNT_HOST_CGROUPS "mount the host's /sys/fs/cgroup at that path, read-only"

struct cgroup {
	char *folder;
	const char *name; /* the part of `folder` below the mount point */
	uint64_t id;
};

/*
 * Takes the cgroup's folder, or its path as /proc/PID/cgroup shows it. -ENODEV if cgroup v2 is not
 * mounted, -EMEDIUMTYPE for a folder of another kind.
 */
int cgroup__open(struct cgroup *cgroup, const char *path);
/* Takes a container's ID or the start of it. -ENOENT if none matches, -ENOTUNIQ if several do. */
int cgroup__open_container(struct cgroup *cgroup, const char *id);
/* Is only a part of the tree mounted here, as in a container with a cgroup namespace? */
bool cgroups__are_hidden(void);
void cgroup__close(struct cgroup *cgroup);
/* Adds the processes of the cgroup and of its subtree. */
void cgroup__list(const struct cgroup *cgroup, pids_t *pids);
/* The path, as /proc/PID/cgroup shows it, of the cgroup with that id. NULL if it has gone. */
char *cgroup__path(uint64_t id);
/* Gives the buffer, with the ID of the innermost container that the path leads through, or NULL. */
const char *cgroup__container(const char *path, char id[CONTAINER_ID_LENGTH + 1]);

#endif
