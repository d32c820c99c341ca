// SPDX-License-Identifier: BSD-2-Clause
#include "formats/ld_cache.h"

#define MAGIC "glibc-ld.so.cache1.1"

struct header {
	char magic[sizeof(MAGIC) - 1];
	uint32_t nr_entries;
	uint32_t others[6];
};

/* Strings are given by their distance from the header. */
struct entry {
	uint32_t flags, name, path, os_version;
	uint64_t hardware;
};

static const char *string_at(const uint8_t *start, size_t size, uint32_t offset)
{
	return offset < size && memchr(start + offset, 0, size - offset)
		       ? (const char *)start + offset
		       : "";
}

void ld_cache__find(const bytes_t *cache, const char *name, strings_t *paths)
{
	/* Before glibc 2.32 a table of the older format came first. */
	const uint8_t *start =
		cache->count ? memmem(cache->items, cache->count, MAGIC, strlen(MAGIC)) : NULL;
	size_t size = start ? cache->items + cache->count - start : 0, count;

	if (size < sizeof(struct header))
		return;
	count = MIN(load_as(struct header, start).nr_entries,
		    (size - sizeof(struct header)) / sizeof(struct entry));
	for (size_t i = 0; i < count; i++) {
		struct entry entry =
			load_as(struct entry, start + sizeof(struct header) + i * sizeof(entry));

		if (!strcmp(string_at(start, size, entry.name), name))
			*vec_add(paths) = xstrdup(string_at(start, size, entry.path));
	}
}
