/* SPDX-License-Identifier: BSD-2-Clause */
/* Binary search for a boundary, where bsearch() finds only an equal item. */
#ifndef JITSNOOP_SEARCH_H
#define JITSNOOP_SEARCH_H

#include "base/util.h"

/* How many items meet the condition, in an array that has all such items first. */
#define vec_count_leading(item, vec, condition)                                    \
	({                                                                         \
		size_t leading = 0;                                                \
                                                                                   \
		for (size_t trailing = (vec)->count; leading < trailing;) {        \
			size_t middle = (leading + trailing) / 2;                  \
			const typeof(*(vec)->items) *item = &(vec)->items[middle]; \
                                                                                   \
			if (condition)                                             \
				leading = middle + 1;                              \
			else                                                       \
				trailing = middle;                                 \
		}                                                                  \
		leading;                                                           \
	})

#endif
