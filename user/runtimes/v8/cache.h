/* SPDX-License-Identifier: BSD-2-Clause */
/* Tables that are dear to make again, within a fixed budget. The least recently used go first. */
#ifndef JITSNOOP_V8_CACHE_H
#define JITSNOOP_V8_CACHE_H

#include "base/util.h"

enum v8_cached {
	V8_CACHED_BYTECODE,
	V8_CACHED_LINES,
	V8_CACHED_NO_LINES, /* the time until which a source counts as unreadable */
	V8_CACHED_REGEXP,
	V8_CACHED_WASM_NAMES,
};

struct v8_cache_key {
	uint64_t what; /* enum v8_cached */
	uint64_t identity[4];
};

/* All zeros is an empty cache. */
struct v8_cache {
	struct v8_cache_entry *entries;
	size_t used_bytes;
};

/* What these two return is valid until the next v8_cache__add(), which takes over the bytes. */
const bytes_t *v8_cache__find(struct v8_cache *cache, const struct v8_cache_key *key);
const bytes_t *v8_cache__add(struct v8_cache *cache, const struct v8_cache_key *key,
			     bytes_t *value);
void v8_cache__clear(struct v8_cache *cache);

#endif
