/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A code map in front of the symbolizer, for the addresses that a process was last sampled at. The
 * sampler runs ten times a second with cold caches, and the symbolizer's search of a tree then
 * takes longer than all the rest.
 */
#ifndef JITSNOOP_SAMPLER_RECENT_CODE_H
#define JITSNOOP_SAMPLER_RECENT_CODE_H

#include "sampler/live_code.h"
#include "sampler/processes.h"
#include "stacks/code_map.h"

struct recent_code {
	struct code_map map;
	struct code_map *symbolizer;
	const struct processes *processes;
	struct live_code *live;
	struct recent_address *addresses;
};

void recent_code__init(struct recent_code *recent, struct code_map *symbolizer,
		       const struct processes *processes, struct live_code *live);
/* It goes with symbolizer__clear(). */
void recent_code__clear(struct recent_code *recent);
void recent_code__free(struct recent_code *recent);

#endif
