/* SPDX-License-Identifier: BSD-2-Clause */
/* How many classes a JVM has unloaded, from the counters that it keeps for jstat. */
#ifndef JITSNOOP_HOTSPOT_UNLOADS_H
#define JITSNOOP_HOTSPOT_UNLOADS_H

#include "runtimes/hotspot/layout.h"

/* All zeros is one that has not been read. */
struct unloads {
	uint64_t address; /* of the counter */
	uint64_t next_search_ns;
	uint64_t count;
	uint64_t read_ns; /* no class was unloaded from `same_since_ns` until then */
	uint64_t same_since_ns; /* NEVER if there is no telling, as with -XX:-UsePerfData */
};

void unloads__read(struct unloads *unloads, struct jit *jit, const struct layout *layout);

#endif
