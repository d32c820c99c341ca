// SPDX-License-Identifier: BSD-2-Clause
#include "runtimes/v8/cache.h"

#include "base/hash.h"

#define BUDGET_BYTES (16U << 20)

struct v8_cache_entry {
	UT_hash_handle hh;
	struct v8_cache_key key;
	bytes_t value;
};

static void drop(struct v8_cache *cache, struct v8_cache_entry *entry)
{
	HASH_DEL(cache->entries, entry);
	cache->used_bytes -= sizeof(*entry) + entry->value.capacity;
	vec_free(&entry->value);
	free(entry);
}

const bytes_t *v8_cache__find(struct v8_cache *cache, const struct v8_cache_key *key)
{
	struct v8_cache_entry *entry;

	HASH_FIND(hh, cache->entries, key, sizeof(*key), entry);
	if (!entry)
		return NULL;
	if (entry->hh.next) {
		HASH_DEL(cache->entries, entry);
		HASH_ADD(hh, cache->entries, key, sizeof(*key), entry);
	}
	return &entry->value;
}

const bytes_t *v8_cache__add(struct v8_cache *cache, const struct v8_cache_key *key, bytes_t *value)
{
	struct v8_cache_entry *entry;

	HASH_FIND(hh, cache->entries, key, sizeof(*key), entry);
	if (entry)
		drop(cache, entry);
	entry = xcalloc(1, sizeof(*entry));
	entry->key = *key;
	entry->value = take(*value, (bytes_t){});
	cache->used_bytes += sizeof(*entry) + entry->value.capacity;
	while (cache->entries && cache->used_bytes > BUDGET_BYTES)
		drop(cache, cache->entries);
	HASH_ADD(hh, cache->entries, key, sizeof(*key), entry);
	return &entry->value;
}

void v8_cache__clear(struct v8_cache *cache)
{
	while (cache->entries)
		drop(cache, cache->entries);
}
