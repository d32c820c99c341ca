// SPDX-License-Identifier: BSD-2-Clause
#include "base/ranges.h"

static int compare_starts(const struct range *a, const struct range *b)
{
	return COMPARE(a->start, b->start);
}

/* NOLINTNEXTLINE: libbsd's code */
RB_GENERATE_INTERNAL(ranges, range, link, compare_starts, __attribute__((unused)) static)

struct range *ranges__first_in(const struct ranges *tree, uint64_t start, uint64_t end)
{
	struct range *node = RB_ROOT(tree), *found = NULL;

	while (node) {
		if (node->end > start) {
			found = node;
			node = RB_LEFT(node, link);
		} else {
			node = RB_RIGHT(node, link);
		}
	}
	return found && found->start < end && start < end ? found : NULL;
}

struct range *ranges__next_in(struct range *range, uint64_t end)
{
	struct range *next = range ? RB_NEXT(ranges, NULL, range) : NULL;

	return next && next->start < end ? next : NULL;
}

void ranges__insert(struct ranges *tree, struct range *range)
{
	RB_INSERT(ranges, tree, range);
}

void ranges__remove(struct ranges *tree, struct range *range)
{
	RB_REMOVE(ranges, tree, range);
}

void ranges__cover(struct ranges *tree, uint64_t start, uint64_t end)
{
	struct range *merged = xcalloc(1, sizeof(*merged));

	*merged = (struct range){ .start = start, .end = end };
	ranges__for_each_in(struct range, range, tree, start, end) {
		merged->start = MIN(merged->start, range->start);
		merged->end = MAX(merged->end, range->end);
		ranges__remove(tree, range);
		free(range);
	}
	ranges__insert(tree, merged);
}

void ranges__free(struct ranges *tree)
{
	ranges__for_each(struct range, range, tree) {
		ranges__remove(tree, range);
		free(range);
	}
}
