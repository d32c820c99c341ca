/* SPDX-License-Identifier: BSD-2-Clause */
/* A list of addresses in a target. */
#ifndef JITSNOOP_ADDRESSES_H
#define JITSNOOP_ADDRESSES_H

#include "base/util.h"

typedef VEC(uint64_t) addresses_t;

/* For qsort() and bsearch(), also of structures that begin with an address. */
static inline int addresses__compare(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* Leaves each address once, in ascending order. */
static inline void addresses__sort_unique(addresses_t *addresses)
{
	size_t kept = 0;

	vec_sort(addresses, addresses__compare);
	vec_for_each(address, addresses) {
		if (!kept || *address != addresses->items[kept - 1])
			addresses->items[kept++] = *address;
	}
	addresses->count = kept;
}

#endif
