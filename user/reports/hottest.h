/* SPDX-License-Identifier: BSD-2-Clause */
/* The table of the functions that the most samples are in. */
#ifndef JITSNOOP_HOTTEST_H
#define JITSNOOP_HOTTEST_H

#include "base/hash.h"

/* All zeros is an empty one. */
struct hottest {
	struct hot_function *functions;
	uint64_t weight;
};

/* Functions of one name count as one. */
/* The names of one key make one row, under the heaviest of them. */
void hottest__add(struct hottest *hottest, const char *key, const char *name, bool in_kernel,
		  uint64_t weight);
void hottest__print(struct hottest *hottest, FILE *out);
void hottest__free(struct hottest *hottest);

#endif
