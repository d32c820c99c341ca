// SPDX-License-Identifier: BSD-2-Clause
#include "base/id_table.h"

#define MIN_SLOTS 64

static size_t hash_of(const void *key, size_t size)
{
	uint64_t hash = 0;

	for (size_t at = 0; at < size; at += sizeof(hash)) {
		hash = (hash ^ load_as(uint64_t, (const char *)key + at)) * 0x9e3779b97f4a7c15ULL;
		hash ^= hash >> 32;
	}
	return hash;
}

static void grow(struct id_index *index, const char *items, size_t count, size_t item_size,
		 size_t key_size)
{
	free(index->slots);
	index->size = MAX(2 * index->size, MIN_SLOTS);
	index->slots = xcalloc(index->size, sizeof(*index->slots));
	for (size_t i = 0; i < count; i++) {
		size_t at = hash_of(items + i * item_size, key_size);

		while (index->slots[at & (index->size - 1)])
			at++;
		index->slots[at & (index->size - 1)] = i + 1;
	}
}

uint32_t *id_index__find(struct id_index *index, const void *items, size_t count, size_t item_size,
			 const void *key, size_t key_size)
{
	if (3 * count >= 2 * index->size)
		grow(index, items, count, item_size, key_size);
	for (size_t at = hash_of(key, key_size);; at++) {
		uint32_t *slot = &index->slots[at & (index->size - 1)];

		if (!*slot || !memcmp((const char *)items + (*slot - 1) * item_size, key, key_size))
			return slot;
	}
}
