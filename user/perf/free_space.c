// SPDX-License-Identifier: BSD-2-Clause
#include "perf/free_space.h"

#include <fnmatch.h>

#include "formats/perf_records.h"
#include "recording/layout.h"

static bool has_stack_dumps(const struct perf_data *data)
{
	vec_for_each(attr, &data->attrs) {
		if (attr->sample_type & PERF_SAMPLE_STACK_USER)
			return true;
	}
	return false;
}

/* What an earlier export added does not count, so that exporting again gives the same files. */
static int note_mapping(void *context, const struct perf_record *record)
{
	struct free_space *space = context;
	struct perf_mapping mapping;

	if ((record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2) &&
	    !perf_record__parse_mapping(space->data, record, &mapping) &&
	    mapping.start + mapping.size > mapping.start &&
	    fnmatch(IMAGE_PATTERN, basename(mapping.path), 0) != 0)
		ranges__cover(&space->taken, mapping.start, mapping.start + mapping.size);
	return 0;
}

uint64_t free_space__take(struct free_space *space, uint64_t from, uint64_t limit, uint64_t size)
{
	uint64_t start = roundup(from, 8);
	const struct range *taken;

	if (!has_stack_dumps(space->data) ||
	    (!space->surveyed && perf_data__each_record(space->data, note_mapping, space)))
		return 0;
	space->surveyed = true;
	while (start + size <= limit) {
		taken = ranges__first_in(&space->taken, start, start + size);
		if (!taken) {
			ranges__cover(&space->taken, start, start + size);
			return start;
		}
		start = roundup(MIN(taken->end, limit), 8);
	}
	return 0;
}

void free_space__free(struct free_space *space)
{
	ranges__free(&space->taken);
}
