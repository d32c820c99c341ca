/* SPDX-License-Identifier: BSD-2-Clause */
/* The table of the functions that the most samples are in. */
#ifndef JITSNOOP_HOTTEST_H
#define JITSNOOP_HOTTEST_H

#include "base/hash.h"
#include "reports/profile.h"

/* All zeros is an empty one. */
struct hottest {
	struct hot_function *functions;
	uint64_t weight;
};

/* Counts a sample, by the profile's unit and lines. A function's tiers make one row. */
void hottest__add(struct hottest *hottest, const struct profile *profile,
		  const struct thread *thread, const struct stack *stack, uint64_t weight);
void hottest__print(struct hottest *hottest, FILE *out);
void hottest__free(struct hottest *hottest);

#endif
