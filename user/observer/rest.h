/* SPDX-License-Identifier: BSD-2-Clause */
/* The rest between two walks, which keeps them to a tenth of a core. */
#ifndef JITSNOOP_REST_H
#define JITSNOOP_REST_H

#include "base/util.h"

/* A first walk reads every name, which later ones need not, so its cost does not hold them back. */
static inline uint64_t rest_after_walk_ns(uint64_t cpu_ns, bool is_first)
{
	return MIN(9 * cpu_ns, is_first ? 400 * NS_PER_MS : UINT64_MAX);
}

#endif
