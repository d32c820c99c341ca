// SPDX-License-Identifier: BSD-2-Clause
#include "code/regions.h"

#include "base/text.h"

void region__label(char label[LABEL_BYTES], const char *owner)
{
	__cleanup_free char *name = text__clean(owner, LABEL_BYTES - sizeof("[jit ...]"));
	char *version = strstr(name, ".so.");

	/* People know a library by its soname, which has only the major version. */
	if (version)
		*strchrnul(version + strlen(".so."), '.') = '\0';
	snprintf(label, LABEL_BYTES, "[jit %s]", name);
}

void regions__clear(struct ranges *regions, uint64_t start, uint64_t end)
{
	ranges__for_each_in(struct region, region, regions, start, end) {
		if (region->range.start < start && region->range.end > end) {
			struct region *tail = xmemdup(region, sizeof(*region));

			region->range.end = start;
			tail->range.start = end;
			ranges__insert(regions, &tail->range);
		} else if (region->range.start < start) {
			region->range.end = start;
		} else if (region->range.end > end) {
			region->range.start = end;
		} else {
			ranges__remove(regions, &region->range);
			free(region);
		}
	}
}

void regions__set(struct ranges *regions, uint64_t start, uint64_t end, int prot, const char *label)
{
	struct region *region = xcalloc(1, sizeof(*region));

	region->range = (struct range){ .start = start, .end = end };
	region->prot = prot;
	snprintf(region->label, sizeof(region->label), "%s", label);
	regions__clear(regions, start, end);
	ranges__for_each_in(struct region, neighbour, regions, start - !!start, end + 1) {
		if (neighbour->prot != prot || strcmp(neighbour->label, region->label) != 0)
			continue;
		region->range.start = MIN(region->range.start, neighbour->range.start);
		region->range.end = MAX(region->range.end, neighbour->range.end);
		ranges__remove(regions, &neighbour->range);
		free(neighbour);
	}
	ranges__insert(regions, &region->range);
}

bool regions__first_piece(const struct ranges *regions, uint64_t start, uint64_t end,
			  struct region *piece)
{
	const struct region *region = (struct region *)ranges__first_in(regions, start, end);
	bool inside = region && region->range.start <= start;

	if (inside)
		*piece = *region;
	if (region)
		end = inside ? MIN(end, region->range.end) : region->range.start;
	piece->range = (struct range){ .start = start, .end = end };
	return inside;
}
