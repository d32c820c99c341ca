// SPDX-License-Identifier: BSD-2-Clause
/*
 * ReadyToRun images: code that is compiled ahead of time, into files that perf cannot read. It
 * runs until the JIT has replaced it. Each image has a hash map from the entry points that have
 * been called to their MethodDescs.
 */
#include "runtimes/dotnet/clr.h"
#include "runtimes/dotnet/names.h"

#define SLOTS_PER_BUCKET 4
#define MAX_BUCKETS (1U << 20)
/* From the pointer to the buckets to the count of insertions, which is no part of a contract. */
#define INSERTIONS_OFFSET 16

/* The first bucket only holds the number of the others. */
struct bucket {
	uint64_t entry_points[SLOTS_PER_BUCKET];
	uint64_t methods[SLOTS_PER_BUCKET]; /* shifted right to make room for a flag */
};

/* The address of the entry of the image's sorted table that begins at `offset`, or 0. */
static uint64_t find_part(struct reader *reader, uint64_t image, uint64_t offset)
{
	uint64_t parts = clr_pointer(reader, image, precompiled_parts);
	uint64_t low = 0, high = clr_field(reader, image, precompiled_nr_parts, 4);

	while (low < high) {
		uint64_t middle = (low + high) / 2;
		uint64_t part = parts + middle * sizeof(struct win_function);
		uint32_t begin = reader__number(reader, part, sizeof(begin));

		if (begin == offset)
			return part;
		if (begin < offset)
			low = middle + 1;
		else
			high = middle;
	}
	return 0;
}

/* Returns how many of the methods were new. */
static size_t load_buckets(struct jit *jit, const struct clr_section *section, uint64_t image,
			   const struct bucket *buckets, size_t count)
{
	__cleanup(clr_namer__free) struct clr_namer namer = { .reader = { jit } };
	size_t loaded = 0;

	for (size_t i = 0; i < count * SLOTS_PER_BUCKET; i++) {
		const struct bucket *bucket = &buckets[i / SLOTS_PER_BUCKET];
		struct clr_code code = { .start = bucket->entry_points[i % SLOTS_PER_BUCKET],
					 .method = bucket->methods[i % SLOTS_PER_BUCKET] << 1,
					 .nr_parts = 1,
					 .tier = "precompiled" };
		uint64_t offset = code.start - section->range.start;

		if (offset >= range__size(&section->range) ||
		    (jit->last_walk_ns && jit_lookup(jit, code.start, NULL)))
			continue;
		code.parts = find_part(&namer.reader, image, offset);
		loaded += code.parts && !clr__load_method(&namer, &code);
	}
	return loaded;
}

int clr__walk_precompiled(struct jit *jit, struct clr_section *section)
{
	struct clr *clr = jit->state;
	__cleanup_reader struct reader reader = { jit };
	__cleanup_free struct bucket *buckets = NULL;
	uint64_t image, map, address, count, insertions;
	int err;

	if (section->growth_address &&
	    !jit_read(jit, section->growth_address, &insertions, sizeof(insertions)) &&
	    insertions == section->growth)
		return 0;
	image = clr_pointer(&reader, clr_pointer(&reader, section->module, module_precompiled),
			    precompiled_composite);
	map = image + clr->layout.precompiled_map;
	insertions = clr_pointer(&reader, map + INSERTIONS_OFFSET, map_buckets);
	address = clr_pointer(&reader, map, map_buckets);
	count = reader__number(&reader, address, sizeof(count));
	if (reader.err || count > MAX_BUCKETS)
		return reader.err ?: -E2BIG;
	buckets = xcalloc(count + 1, sizeof(*buckets));
	err = jit_read(jit, address + sizeof(*buckets), buckets, count * sizeof(*buckets));
	if (err)
		return err;
	section->growth_address = map + clr->layout.map_buckets + INSERTIONS_OFFSET;
	/* The image's own mmap may still be on its way here, and would undo what we report now. */
	if (!load_buckets(jit, section, image, buckets, count) || !jit->last_walk_ns)
		section->growth = insertions;
	return 0;
}
