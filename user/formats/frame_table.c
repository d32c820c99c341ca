// SPDX-License-Identifier: BSD-2-Clause
/* The binary's own .eh_frame_hdr is not used: a static program may have none. */
#include "formats/frame_table.h"

#include "base/search.h"

static int compare_places(const void *first, const void *second)
{
	const struct frame_place *a = first, *b = second;

	return COMPARE(a->start, b->start);
}

void frame_table__init(struct frame_table *table, void *data, size_t size, uint64_t address)
{
	struct fde_entry entry;

	*table = (struct frame_table){ .section = { data, size, address } };
	for (size_t at = 0; eh_section__next(&table->section, &at, &entry);) {
		int64_t start = (int64_t)(entry.fde.start - address);

		if (start == (int32_t)start)
			*vec_add(&table->places) =
				(struct frame_place){ (int32_t)start, entry.offset };
	}
	vec_sort(&table->places, compare_places);
}

struct cfi_rule *frame_table__rule(const struct frame_table *table, uint64_t address)
{
	int64_t wanted = (int64_t)(address - table->section.address);
	size_t before = vec_count_leading(place, &table->places, place->start <= wanted), at;
	struct fde_entry entry;

	if (!before)
		return NULL;
	at = table->places.items[before - 1].offset;
	if (!eh_section__next(&table->section, &at, &entry))
		return NULL;
	return cfi_rule__from_entry(&entry, address);
}

void frame_table__free(struct frame_table *table)
{
	free((void *)table->section.data);
	vec_free(&table->places);
}
