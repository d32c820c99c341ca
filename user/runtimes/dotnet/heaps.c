// SPDX-License-Identifier: BSD-2-Clause
/*
 * A code heap. Its nibble map has four bits for every 32 bytes, which say whether a block starts
 * there, and where. The runtime sets them once the block is complete and clears them as it frees
 * it, so what has changed in the map is what has changed in the heap.
 */
#include "runtimes/dotnet/clr.h"
#include "runtimes/dotnet/names.h"

#define BUCKET_BYTES 32ULL
#define BUCKETS_PER_WORD 8
#define WORD_BYTES (BUCKET_BYTES * BUCKETS_PER_WORD)
#define BLOCK_ALIGNMENT 4
#define MAX_NIBBLE 8
#define MAX_HEAP_BYTES (1ULL << 30)

/* The word before a block points to its header, or is a kind of stub. */
#define LAST_STUB_KIND 15

static const char *const stub_names[LAST_STUB_KIND + 1] = {
	[1] = "stub<JumpStub>",	       [3] = "stub<DynamicHelper>",  [6] = "stub<VSD_DispatchStub>",
	[7] = "stub<VSD_ResolveStub>", [8] = "stub<VSD_LookupStub>", [9] = "stub<VSD_VTableStub>",
};

struct heap {
	struct clr_namer namer;
	struct clr_section *section;
	uint64_t base;
	uint64_t end; /* of what is in use */
	uint32_t *map;
	size_t nr_words;
	bool recheck; /* look at the blocks that seem unchanged too */
};

/* From .NET 9 on, a word inside a long block points to the block's start instead. */
static uint32_t nibbles_of(uint32_t word)
{
	return (word & 15) > MAX_NIBBLE ? 0 : word;
}

static uint32_t shift_of(size_t bucket)
{
	return 4 * (BUCKETS_PER_WORD - 1 - bucket % BUCKETS_PER_WORD);
}

/* The start of the block in a bucket, or 0. */
static uint64_t start_in(const struct heap *heap, const uint32_t *map, size_t bucket)
{
	uint64_t nibble = map[bucket / BUCKETS_PER_WORD] >> shift_of(bucket) & 15;

	return nibble ? heap->base + bucket * BUCKET_BYTES + (nibble - 1) * BLOCK_ALIGNMENT : 0;
}

/* A block of stubs has no size of its own: it reaches up to the next block's header. */
static void load_stubs(struct heap *heap, size_t bucket, const char *name)
{
	struct jit *jit = heap->namer.reader.jit;
	const struct clr *clr = jit->state;
	uint64_t start = start_in(heap, heap->map, bucket), next = 0, end;

	while (!next && ++bucket < heap->nr_words * BUCKETS_PER_WORD)
		next = start_in(heap, heap->map, bucket);
	end = next ? next - sizeof(uint64_t) : heap->end;
	jit_load(jit, &(struct jit_code){ start, end - start, name ?: "stub<Other>", JIT_TIER_STUB,
					  .time_ns = clr->since_ns });
}

static int load_block(struct heap *heap, size_t bucket)
{
	struct reader *reader = &heap->namer.reader;
	struct clr_code code = { .start = start_in(heap, heap->map, bucket),
				 .collectible = heap->section->collectible };
	uint64_t header;
	int err = reader__read(reader, code.start - sizeof(header), &header, sizeof(header));

	if (err)
		return err;
	if (header <= LAST_STUB_KIND) {
		load_stubs(heap, bucket, stub_names[header]);
		return 0;
	}
	code.method = clr_pointer(reader, header, header_method);
	code.nr_parts = clr_field(reader, header, header_nr_parts, 4);
	code.parts = header + clr_layout(reader)->header_parts;
	return clr__load_method(&heap->namer, &code);
}

/* Stubs that were last in the heap may have been given the space of a block not complete then. */
static void shorten_stubs(struct heap *heap, uint64_t start)
{
	struct jit_symbol known;
	const char *name = jit_lookup(heap->namer.reader.jit, start, &known);

	if (name && starts_with(name, "stub<") && known.address >= heap->base &&
	    known.address < start) {
		size_t bucket = (known.address - heap->base) / BUCKET_BYTES;

		if (start_in(heap, heap->map, bucket) == known.address)
			load_block(heap, bucket);
	}
}

static void set_reported(struct heap *heap, size_t bucket, bool present)
{
	uint32_t *word = &heap->section->map.items[bucket / BUCKETS_PER_WORD];
	uint32_t mask = 15U << shift_of(bucket);

	*word &= ~mask;
	if (present)
		*word |= heap->map[bucket / BUCKETS_PER_WORD] & mask;
}

static void load_if_new(struct heap *heap, size_t bucket)
{
	uint64_t start = start_in(heap, heap->map, bucket);
	int err;

	if (!start || (start == start_in(heap, heap->section->map.items, bucket) && !heap->recheck))
		return;
	shorten_stubs(heap, start);
	err = load_block(heap, bucket);
	if (err == -EAGAIN)
		return;
	/* The block has been freed since the map was read, and so has its predecessor. */
	if (err && heap->section->collectible)
		clr__end_code(heap->namer.reader.jit, start);
	set_reported(heap, bucket, true);
}

static void unload_if_gone(struct heap *heap, size_t bucket)
{
	uint64_t start = start_in(heap, heap->section->map.items, bucket);

	if (start && start != start_in(heap, heap->map, bucket) &&
	    clr__end_code(heap->namer.reader.jit, start))
		set_reported(heap, bucket, false);
}

static void each_changed_bucket(struct heap *heap, void (*fn)(struct heap *heap, size_t bucket))
{
	for (size_t word = 0; word < heap->nr_words; word++) {
		if (heap->map[word] == heap->section->map.items[word] && !heap->recheck)
			continue;
		for (size_t i = 0; i < BUCKETS_PER_WORD; i++)
			fn(heap, word * BUCKETS_PER_WORD + i);
	}
}

static int read_map(struct heap *heap)
{
	/* The namer's own must not have pages from before the map is read. */
	__cleanup_reader struct reader reader = { heap->namer.reader.jit };
	struct clr_section *section = heap->section;
	uint64_t map = clr_pointer(&reader, section->heap, heap_map);
	int err;

	heap->base = clr_pointer(&reader, section->heap, heap_map_base);
	section->growth_address = section->heap + clr_layout(&reader)->heap_end;
	section->growth = heap->end = clr_pointer(&reader, section->heap, heap_end);
	if (reader.err || heap->end < heap->base || heap->end > section->range.end ||
	    section->range.start - heap->base >= PAGE_BYTES ||
	    heap->end - heap->base > MAX_HEAP_BYTES)
		return reader.err ?: -EBADMSG;
	heap->nr_words = howmany(heap->end - heap->base, WORD_BYTES);
	heap->map = xcalloc(heap->nr_words + 1, sizeof(*heap->map));
	err = jit_read(reader.jit, map, heap->map, heap->nr_words * sizeof(*heap->map));
	for (size_t i = 0; i < heap->nr_words; i++)
		heap->map[i] = nibbles_of(heap->map[i]);
	return err;
}

static void free_heap(struct heap *heap)
{
	clr_namer__free(&heap->namer);
	free(heap->map);
}

int clr__walk_heap(struct jit *jit, struct clr_section *section)
{
	struct clr *clr = jit->state;
	__cleanup(free_heap) struct heap heap = {
		.namer.reader = { jit },
		.section = section,
		.recheck = section->collectible && clr->reuse_ns != NEVER,
	};
	int err = read_map(&heap);

	if (err)
		return err;
	if (section->map.count < heap.nr_words)
		vec_grow(&section->map, heap.nr_words - section->map.count);
	each_changed_bucket(&heap, unload_if_gone);
	each_changed_bucket(&heap, load_if_new);
	return 0;
}

void clr__doubt_heap(struct clr_section *section, uint64_t start, uint64_t end)
{
	uint64_t base = section->range.start & ~(PAGE_BYTES - 1);

	for (size_t i = (MAX(start, base) - base) / WORD_BYTES;
	     i < section->map.count && base + i * WORD_BYTES < end; i++)
		section->map.items[i] = 0;
}
