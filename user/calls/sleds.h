/* SPDX-License-Identifier: BSD-2-Clause */
/* The uprobes on XRay sleds, in all binaries and processes. Any thread may call these. */
#ifndef JITSNOOP_CALLS_SLEDS_H
#define JITSNOOP_CALLS_SLEDS_H

#include "calls/state.h"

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
/* `alive` if it is only the observing that ends. */
void sleds__end_process(struct sleds *sleds, const struct process *process, bool alive);

struct sled_function sleds__function(struct sleds *sleds, uint32_t number);
/* Could the process call this function at a time, after the start, when it was not probed? */
bool sleds__had_gap(struct sleds *sleds, const struct call_key *call);
/* How many functions and sleds are chosen. */
void sleds__count(struct sleds *sleds, size_t *nr_functions, size_t *nr_sleds);

#endif
