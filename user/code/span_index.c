// SPDX-License-Identifier: BSD-2-Clause
#include "code/span_index.h"

#include "base/search.h"

#define MAX_GRANULES 256

static int compare_entries(const void *first, const void *second)
{
	const struct index_entry *a = first, *b = second;

	return COMPARE(a->granule, b->granule) ?: COMPARE(a->span, b->span);
}

void span_index__build(struct span_index *index, const spans_t *spans, unsigned int shift)
{
	*index = (struct span_index){ .spans = spans, .shift = shift, .lowest = UINT64_MAX };
	for (size_t i = 0; i < spans->count; i++) {
		const struct span *span = &spans->items[i];
		uint64_t first = span->start >> shift, last = (span->end - 1) >> shift;

		index->lowest = MIN(index->lowest, span->start);
		index->highest = MAX(index->highest, span->end - 1);
		if (last - first >= MAX_GRANULES)
			*vec_add(&index->large) = i;
		for (uint64_t granule = first; last - first < MAX_GRANULES && granule <= last;
		     granule++)
			*vec_add(&index->entries) = (struct index_entry){ granule, i };
	}
	vec_sort(&index->entries, compare_entries);
}

static bool covers(const struct span *span, uint64_t address)
{
	return span->start <= address && address < span->end;
}

static bool holds(const struct span *span, uint64_t address, uint64_t time_ns)
{
	return span && covers(span, address) && span->from_ns <= time_ns && time_ns < span->to_ns;
}

/* The last span to have begun on the address by that time: any earlier one had ended. */
static const struct span *find_latest(const struct span_index *index, uint64_t address,
				      uint64_t time_ns)
{
	const struct index_entry *entries = index->entries.items;
	const struct span *spans = index->spans->items;
	uint64_t granule = address >> index->shift;
	size_t at = vec_count_leading(
		entry, &index->entries,
		entry->granule < granule ||
			(entry->granule == granule && spans[entry->span].from_ns <= time_ns));

	while (at-- && entries[at].granule == granule) {
		if (covers(&spans[entries[at].span], address))
			return &spans[entries[at].span];
	}
	return NULL;
}

const struct span *span_index__find(struct span_index *index, uint64_t address, uint64_t time_ns)
{
	const struct span *span = index->last_found;

	if (address < index->lowest || address > index->highest)
		return NULL;
	if (!holds(span, address, time_ns))
		span = find_latest(index, address, time_ns);
	for (size_t i = 0; i < index->large.count && !holds(span, address, time_ns); i++)
		span = &index->spans->items[index->large.items[i]];
	return holds(span, address, time_ns) ? index->last_found = span : NULL;
}

void span_index__free(struct span_index *index)
{
	vec_free(&index->entries);
	vec_free(&index->large);
}
