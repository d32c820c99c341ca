/* SPDX-License-Identifier: BSD-2-Clause */
/* A tree of address ranges that do not overlap. Items embed a struct range. */
#ifndef JITSNOOP_RANGES_H
#define JITSNOOP_RANGES_H

#include <bsd/sys/tree.h>

#include "base/util.h"

struct range {
	RB_ENTRY(range) link;
	uint64_t start;
	uint64_t end;
};

/* All zeros is an empty tree. */
RB_HEAD(ranges, range);

/* The lowest range that overlaps [start, end), or NULL. */
struct range *ranges__first_in(const struct ranges *tree, uint64_t start, uint64_t end);
/* The next range, if it starts below `end`. NULL gives NULL. */
struct range *ranges__next_in(struct range *range, uint64_t end);
/* The caller has removed whatever the range overlaps. */
void ranges__insert(struct ranges *tree, struct range *range);
void ranges__remove(struct ranges *tree, struct range *range);
/* These two are for a set of addresses: a tree of bare ranges, which they allocate and free. */
void ranges__cover(struct ranges *tree, uint64_t start, uint64_t end);
void ranges__free(struct ranges *tree);

/* Visits the items, of a type that starts with its range, that overlap. One may remove itself. */
#define ranges__for_each_in(type, item, tree, start, end)                                      \
	for (type *item = (type *)ranges__first_in(tree, start, end), *item##_next;            \
	     item && (item##_next = (type *)ranges__next_in((struct range *)item, end), true); \
	     item = item##_next)
#define ranges__for_each(type, item, tree) ranges__for_each_in(type, item, tree, 0, UINT64_MAX)

static inline uint64_t range__size(const struct range *range)
{
	return range->end - range->start;
}

#endif
