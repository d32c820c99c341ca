/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A forked child has no probes for a moment, and may replace inherited code unseen. So an inherited
 * name holds from the fork only once the code is confirmed, by its bytes or by the child's first
 * walk.
 */
#ifndef JITSNOOP_DOUBT_H
#define JITSNOOP_DOUBT_H

#include "code/table.h"
#include "target/target.h"

/* The functions that the child may have changed. All zeros is none. */
struct doubt {
	uint64_t since_ns; /* the fork, or 0 once nothing is in doubt */
	struct ranges ranges;
};

void doubt__begin(struct doubt *doubt, uint64_t fork_ns);
bool doubt__covers(const struct doubt *doubt, const struct function *function);
/*
 * Narrows the doubt to the functions that the child does not hold byte for byte, and whose starts
 * are not in the sorted list.
 */
void doubt__narrow(struct doubt *doubt, const struct table *table, const struct target *child,
		   const uint64_t *confirmed, size_t nr_confirmed);
void doubt__clear(struct doubt *doubt);

#endif
