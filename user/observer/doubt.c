// SPDX-License-Identifier: BSD-2-Clause
#include "observer/doubt.h"

#include "runtimes/addresses.h"

#define MAX_COMPARED_BYTES (1U << 20)

void doubt__begin(struct doubt *doubt, uint64_t fork_ns)
{
	doubt->since_ns = fork_ns;
	ranges__cover(&doubt->ranges, 0, UINT64_MAX);
}

bool doubt__covers(const struct doubt *doubt, const struct function *function)
{
	return function->time_ns < doubt->since_ns &&
	       ranges__first_in(&doubt->ranges, function->range.start, function->range.end);
}

static bool is_unchanged(const struct target *target, const struct function *function)
{
	size_t size = range__size(&function->range);
	__cleanup_free void *bytes = NULL;

	if (!function->checksum || size > MAX_COMPARED_BYTES)
		return false;
	bytes = xrealloc(NULL, size);
	return !target__read(target, function->range.start, bytes, size) &&
	       function__checksum(function, bytes) == function->checksum;
}

void doubt__narrow(struct doubt *doubt, const struct table *table, const struct target *child,
		   const uint64_t *confirmed, size_t nr_confirmed)
{
	struct ranges left = {};

	if (!doubt->since_ns || child->dir < 0)
		return;
	table__for_each(function, table) {
		if (!doubt__covers(doubt, function) ||
		    (nr_confirmed && bsearch(&function->range.start, confirmed, nr_confirmed,
					     sizeof(*confirmed), addresses__compare)) ||
		    is_unchanged(child, function))
			continue;
		ranges__cover(&left, function->range.start, function->range.end);
	}
	ranges__free(&doubt->ranges);
	doubt->ranges = left;
	if (RB_EMPTY(&left))
		doubt->since_ns = 0;
}

void doubt__clear(struct doubt *doubt)
{
	ranges__free(&doubt->ranges);
	*doubt = (struct doubt){};
}
