// SPDX-License-Identifier: BSD-2-Clause
#include "runtimes/hotspot/heap.h"

#define MAX_HEAP_BYTES (2ULL << 30) /* HotSpot's own limit */
#define MIN_SEGMENT_SHIFT 5
#define MAX_SEGMENT_SHIFT 12
#define SEGMENTS_AT_ONCE 16384
/* A segment's byte in the map is 0 at a block's start, and otherwise a hop back towards it. */
#define SEGMENT_UNUSED 0xff
#define MAX_HOPS 4096

static int read_heap(struct heap *heap, const struct layout *layout, struct reader *reader,
		     uint64_t object)
{
	uint64_t memory = object + layout__value(layout, HEAP_MEMORY);
	uint64_t segmap = object + layout__value(layout, HEAP_SEGMAP), nr_segments;

	heap->object = object;
	heap->start = layout__get(layout, reader, memory, SPACE_LOW);
	heap->end = layout__get(layout, reader, memory, SPACE_HIGH);
	heap->segmap = layout__get(layout, reader, segmap, SPACE_LOW);
	heap->segment_shift = layout__get(layout, reader, object, HEAP_SEGMENT_SHIFT);
	if (reader->err)
		return reader->err;
	if (!heap->start || !heap->segmap)
		return -EAGAIN;
	if (heap->end < heap->start || heap->end - heap->start > MAX_HEAP_BYTES ||
	    heap->segment_shift < MIN_SEGMENT_SHIFT || heap->segment_shift > MAX_SEGMENT_SHIFT)
		return -EBADMSG;
	/* A heap grows before its map does. */
	nr_segments = layout__get(layout, reader, segmap, SPACE_HIGH) - heap->segmap;
	heap->end = heap->start + MIN(heap->end - heap->start, nr_segments << heap->segment_shift);
	return 0;
}

int code_cache__read(struct code_cache *cache, const struct layout *layout, struct reader *reader)
{
	bool is_single = layout__has(layout, CODE_CACHE_HEAP);
	uint64_t root =
		layout__get(layout, reader, 0, is_single ? CODE_CACHE_HEAP : CODE_CACHE_HEAPS);
	uint64_t items;
	int err = 0;

	if (!root)
		return reader->err ?: -EAGAIN;
	cache->nr_heaps = is_single ? 1 : layout__get(layout, reader, root, ARRAY_LENGTH);
	items = is_single ? layout__value(layout, CODE_CACHE_HEAP)
			  : layout__get(layout, reader, root, ARRAY_DATA);
	if (!cache->nr_heaps)
		return reader->err ?: -EAGAIN;
	if (cache->nr_heaps > MAX_HEAPS)
		return -EBADMSG;
	for (size_t i = 0; !err && i < cache->nr_heaps; i++)
		err = read_heap(&cache->heaps[i], layout, reader,
				reader__pointer(reader, items + i * sizeof(uint64_t)));
	return err;
}

const struct heap *code_cache__find(const struct code_cache *cache, uint64_t address)
{
	for (size_t i = 0; i < cache->nr_heaps; i++) {
		if (address >= cache->heaps[i].start && address < cache->heaps[i].end)
			return &cache->heaps[i];
	}
	return NULL;
}

int blob__init(struct blob *blob, const struct layout *layout, uint64_t address, const void *header)
{
	uint64_t begin, end;

	memcpy(blob->header, header, sizeof(blob->header));
	if (layout__has(layout, BLOB_CODE_BEGIN))
		begin = blob__get(blob, layout, BLOB_CODE_BEGIN) - address;
	else
		begin = blob__get(blob, layout, BLOB_CODE_OFFSET);
	end = blob__get(blob, layout, BLOB_DATA_OFFSET);
	if (!begin || begin >= end || end > blob__get(blob, layout, BLOB_SIZE) ||
	    end - begin > JIT_MAX_CODE_BYTES)
		return -EINVAL;
	blob->address = address;
	blob->code_start = address + begin;
	blob->code_size = end - begin;
	return 0;
}

/* -ENOENT if the block is free, or its blob is not yet made. */
static int read_block(const struct layout *layout, struct jit *jit, uint64_t address,
		      struct blob *blob, uint64_t *nr_segments)
{
	uint8_t block[MAX_BLOCK_HEADER_BYTES + BLOB_HEADER_BYTES];
	size_t size = layout__value(layout, SIZEOF_BLOCK);
	int err = jit_read(jit, address, block, size + BLOB_HEADER_BYTES);

	if (err)
		return err == -EFAULT ? -ENOENT : err;
	if (!layout__field(layout, block, size, BLOCK_USED) ||
	    blob__init(blob, layout, address + size, block + size))
		return -ENOENT;
	*nr_segments = layout__field(layout, block, size, BLOCK_LENGTH);
	return 0;
}

static int read_blob(const struct heap *heap, const struct layout *layout, struct jit *jit,
		     uint64_t segment, struct blob *blob)
{
	uint64_t address = heap->start + (segment << heap->segment_shift), nr_segments = 0, used;
	int err = read_block(layout, jit, address, blob, &nr_segments);

	if (err)
		return err;
	used = blob->code_start + blob->code_size - address;
	if (used > nr_segments << heap->segment_shift || used > heap->end - address)
		return -ENOENT;
	return 0;
}

/* Going by the map, and not from block to block, is safe while the JVM splits and joins them. */
int heap__next_blobs(const struct heap *heap, const struct layout *layout, struct jit *jit,
		     uint64_t *cursor, blobs_t *blobs)
{
	uint64_t first = *cursor, total = (heap->end - heap->start) >> heap->segment_shift;
	size_t count = MIN(total - first, SEGMENTS_AT_ONCE);
	uint8_t map[SEGMENTS_AT_ONCE];
	int err = count ? jit_read(jit, heap->segmap + first, map, count) : 0;

	if (err)
		return err;
	for (size_t i = 0; i < count; i++) {
		struct blob blob;

		err = map[i] ? -ENOENT : read_blob(heap, layout, jit, first + i, &blob);
		if (!err)
			*vec_add(blobs) = blob;
		else if (err != -ENOENT)
			return err;
	}
	*cursor += count;
	return *cursor < total;
}

int heap__find_blob(const struct heap *heap, const struct layout *layout, struct jit *jit,
		    uint64_t address, struct blob *blob)
{
	uint64_t segment = (address - heap->start) >> heap->segment_shift;

	for (int i = 0; i < MAX_HOPS; i++) {
		uint8_t hop;
		int err = jit_read(jit, heap->segmap + segment, &hop, sizeof(hop));

		if (err)
			return err;
		if (!hop)
			return read_blob(heap, layout, jit, segment, blob);
		if (hop == SEGMENT_UNUSED || hop > segment)
			break;
		segment -= hop;
	}
	return -ENOENT;
}

bool blob__is_unchanged(const struct blob *blob, const struct layout *layout, struct jit *jit)
{
	static const enum item_id identity[] = { BLOB_NAME, BLOB_SIZE, NMETHOD_METHOD, NMETHOD_ID };
	uint64_t nr_segments;
	struct blob now;

	if (read_block(layout, jit, blob->address - layout__value(layout, SIZEOF_BLOCK), &now,
		       &nr_segments))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(identity); i++) {
		if (blob__get(blob, layout, identity[i]) != blob__get(&now, layout, identity[i]))
			return false;
	}
	return true;
}
