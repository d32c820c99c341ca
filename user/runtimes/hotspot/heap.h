/* SPDX-License-Identifier: BSD-2-Clause */
/* The code cache: heaps of blocks, each of which holds one blob of code. */
#ifndef JITSNOOP_HOTSPOT_HEAP_H
#define JITSNOOP_HOTSPOT_HEAP_H

#include "runtimes/hotspot/layout.h"

#define MAX_HEAPS 8 /* a segmented code cache has three */

struct heap {
	uint64_t object; /* its CodeHeap */
	uint64_t start;
	uint64_t end; /* of what is committed */
	uint64_t segmap;
	uint32_t segment_shift;
};

struct code_cache {
	struct heap heaps[MAX_HEAPS];
	size_t nr_heaps;
};

struct blob {
	uint64_t address;
	uint64_t code_start;
	uint64_t code_size;
	uint8_t header[BLOB_HEADER_BYTES];
};

typedef VEC(struct blob) blobs_t;

/* -EAGAIN while the JVM has not made its heaps. */
int code_cache__read(struct code_cache *cache, const struct layout *layout, struct reader *reader);
/* The heap that holds an address, or NULL. */
const struct heap *code_cache__find(const struct code_cache *cache, uint64_t address);

/*
 * Adds the next few blobs, from segment `*cursor` on, which starts as 0. Returns 1 if there may be
 * more, and 0 at the heap's end.
 */
int heap__next_blobs(const struct heap *heap, const struct layout *layout, struct jit *jit,
		     uint64_t *cursor, blobs_t *blobs);
/* The blob that holds an address. */
int heap__find_blob(const struct heap *heap, const struct layout *layout, struct jit *jit,
		    uint64_t address, struct blob *blob);

/* From a copy of its first BLOB_HEADER_BYTES. -EINVAL if it holds no code. */
int blob__init(struct blob *blob, const struct layout *layout, uint64_t address,
	       const void *header);
/* Does the compiled method still have its block, and its class? */
bool blob__is_unchanged(const struct blob *blob, const struct layout *layout, struct jit *jit);

static inline uint64_t blob__get(const struct blob *blob, const struct layout *layout,
				 enum item_id id)
{
	return layout__field(layout, blob->header, sizeof(blob->header), id);
}

#endif
