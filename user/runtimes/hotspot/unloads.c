// SPDX-License-Identifier: BSD-2-Clause
#include "runtimes/hotspot/unloads.h"

#define COUNTER_NAME "java.cls.unloadedClasses"
#define MAX_ENTRIES 4096
#define SEARCH_PERIOD_NS (50 * NS_PER_MS)

/* These two are as jstat reads them, so they do not change. */
struct prologue {
	uint8_t earlier[24];
	uint32_t first_entry;
	uint32_t nr_entries;
};

struct entry {
	uint32_t size;
	uint32_t name_offset;
	uint8_t description[8];
	uint32_t data_offset;
};

static uint64_t find_counter(struct jit *jit, const struct layout *layout)
{
	__cleanup_reader struct reader reader = { jit };
	uint64_t at = layout__get(layout, &reader, 0, PERF_MEMORY);
	char name[sizeof(COUNTER_NAME)];
	struct prologue prologue;
	struct entry entry;

	reader__copy(&reader, at, &prologue, sizeof(prologue));
	at += prologue.first_entry;
	for (size_t i = 0; i < MIN(prologue.nr_entries, MAX_ENTRIES); i++, at += entry.size) {
		reader__copy(&reader, at, &entry, sizeof(entry));
		if (!strcmp(reader__string(&reader, at + entry.name_offset, name, sizeof(name)),
			    COUNTER_NAME))
			return at + entry.data_offset;
	}
	return 0;
}

void unloads__read(struct unloads *unloads, struct jit *jit, const struct layout *layout)
{
	uint64_t count;

	/* A JVM that is starting has yet to make it. */
	if (!unloads->address && now_ns() >= unloads->next_search_ns) {
		unloads->address = layout__has(layout, PERF_MEMORY) ? find_counter(jit, layout) : 0;
		unloads->next_search_ns = now_ns() + SEARCH_PERIOD_NS;
		unloads->same_since_ns = NEVER;
	}
	unloads->read_ns = now_ns();
	if (!unloads->address || jit_read(jit, unloads->address, &count, sizeof(count)))
		unloads->same_since_ns = NEVER;
	else if (take(unloads->count, count) != count || unloads->same_since_ns == NEVER)
		unloads->same_since_ns = now_ns();
}
