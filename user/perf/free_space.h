/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * perf's libunwind reads unwind tables through the sampled process's mappings, so they need an
 * address. This finds ones that no mapping of the perf.data ever takes, in any process.
 */
#ifndef JITSNOOP_FREE_SPACE_H
#define JITSNOOP_FREE_SPACE_H

#include "base/ranges.h"
#include "formats/perf_data.h"

struct free_space {
	struct perf_data *data;
	bool surveyed;
	struct ranges taken;
};

/* Takes `size` bytes, 8-byte aligned, in [from, limit). 0 if there are none, or no stack dumps. */
uint64_t free_space__take(struct free_space *space, uint64_t from, uint64_t limit, uint64_t size);
void free_space__free(struct free_space *space);

#endif
