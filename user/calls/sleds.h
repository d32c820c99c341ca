/* SPDX-License-Identifier: BSD-2-Clause */
/* The uprobes on XRay sleds, in all binaries and processes. Any thread may call these. */
#ifndef JITSNOOP_CALLS_SLEDS_H
#define JITSNOOP_CALLS_SLEDS_H

#include "calls/calls.h"

/* Its strings last as long as the sleds do. */
struct sled_function {
	const char *name;
	const char *file; /* one pointer for each binary */
	uint32_t id; /* XRay's, within that binary */
};

struct sleds *sleds__new(struct calls *calls);
void sleds__free(struct sleds *sleds);
/* NULL if nothing in the file is chosen. */
struct extra_probes *sleds__choose(struct sleds *sleds, const struct probes *probes);
void sleds__process_ended(struct sleds *sleds, pid_t pid);

struct sled_function sleds__function(struct sleds *sleds, uint32_t number);
/* Was the process already running, after the start, when this function was probed in it? */
bool sleds__came_late(struct sleds *sleds, const struct call_key *call);
/* How many functions and sleds are chosen. */
void sleds__count(struct sleds *sleds, size_t *nr_functions, size_t *nr_sleds);

#endif
