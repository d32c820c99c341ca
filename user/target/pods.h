/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The Kubernetes pods of this node. A pod's cgroup has its UID in its name, and the kubelet keeps
 * its logs in a folder NAMESPACE_NAME_UID. So no API server is asked.
 */
#ifndef JITSNOOP_PODS_H
#define JITSNOOP_PODS_H

#include "base/util.h"

#define POD_LOGS "/var/log/pods"

struct pod {
	const char *namespace, *name, *uid;
};

/* All zeros is a new one. */
struct pods {
	const char *folder; /* NULL for POD_LOGS */
	strings_t texts;
	VEC(struct pod) all;
	uint64_t next_read_ns;
};

/* The pod that the cgroup of that path lies in, or NULL. It lasts until the next call. */
const struct pod *pods__find(struct pods *pods, const char *cgroup);
void pods__free(struct pods *pods);

#endif
