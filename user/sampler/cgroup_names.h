/* SPDX-License-Identifier: BSD-2-Clause */
/* The paths of the cgroups that were sampled lately, by the ids that BPF knows them by. */
#ifndef JITSNOOP_SAMPLER_CGROUP_NAMES_H
#define JITSNOOP_SAMPLER_CGROUP_NAMES_H

#include "base/util.h"

#define NR_CGROUP_NAMES 1021

/* All zeros is an empty one. */
struct cgroup_names {
	struct {
		uint64_t id;
		char *path;
	} known[NR_CGROUP_NAMES];
	bool has_warned;
};

/* Clean text that lasts until the next call, or NULL if it had gone when it was first asked for. */
const char *cgroup_names__find(struct cgroup_names *names, uint64_t id);
void cgroup_names__free(struct cgroup_names *names);

#endif
