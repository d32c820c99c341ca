// SPDX-License-Identifier: BSD-2-Clause
#include "sampler/cgroup_names.h"

#include "base/log.h"
#include "base/text.h"
#include "target/cgroup.h"

#define MAX_PATH_BYTES 1024

const char *cgroup_names__find(struct cgroup_names *names, uint64_t id)
{
	typeof(*names->known) *known = &names->known[id % NR_CGROUP_NAMES];

	if (take(known->id, id) != id) {
		__cleanup_free char *path = cgroup__path(id);

		if (!path && !names->has_warned && cgroups__are_hidden()) {
			log_warn(
				"samples from outside this container get no cgroup, container or pod; " MOUNT_HOST_CGROUPS);
			names->has_warned = true;
		}
		free(take(known->path, path ? text__clean(path, MAX_PATH_BYTES) : NULL));
	}
	return known->path;
}

void cgroup_names__free(struct cgroup_names *names)
{
	for (size_t i = 0; i < NR_CGROUP_NAMES; i++)
		free(names->known[i].path);
}
