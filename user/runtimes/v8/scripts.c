// SPDX-License-Identifier: BSD-2-Clause
/* Turns a position in a script into line and column. V8 counts lines only when it is asked to. */
#include "base/hash.h"
#include "base/search.h"
#include "runtimes/v8/v8.h"

#define MAX_SOURCE_CHARS (1U << 29)
#define MAX_LINES (1U << 22)
#define READ_ATTEMPTS 3
#define REST_PER_FAILED_READ 10
#define LINE_SEPARATOR 0x2028
#define PARAGRAPH_SEPARATOR 0x2029

struct line_scan {
	bytes_t starts; /* as uint32_t, of each line but the first */
	uint32_t position;
	uint16_t previous;
};

static void scan_lines(void *context, const uint16_t *chars, size_t count)
{
	struct line_scan *scan = context;

	for (size_t i = 0; i < count; i++) {
		uint16_t c = chars[i];

		if (c != '\n' && c != '\r' && c != LINE_SEPARATOR && c != PARAGRAPH_SEPARATOR)
			continue;
		if (scan->starts.count >= MAX_LINES * sizeof(uint32_t))
			break;
		if (c == '\n' && (i ? chars[i - 1] : scan->previous) == '\r')
			scan->starts.count -= sizeof(uint32_t);
		bytes__put(&scan->starts, uint32_t, scan->position + i + 1);
	}
	scan->position += count;
	scan->previous = count ? chars[count - 1] : scan->previous;
}

/* 0 if the script has moved or died since its address was taken. */
static uint64_t current_source(struct v8 *v8, const struct v8_origin *origin)
{
	__cleanup_heap struct v8_heap heap = v8_heap__open(v8->jit, &v8->layout, V8_READ_AFRESH);
	uint64_t source;

	if (v8_type(&heap, origin->script) != v8->layout.script_type ||
	    v8_smi(&heap, origin->script, V8_SCRIPT_ID) != origin->script_id)
		return 0;
	source = v8_string_field(&heap, origin->script, V8_SCRIPT_SOURCE);
	return v8_string_length(&heap, source) == origin->source_length ? source : 0;
}

static bool scan_source(struct v8 *v8, uint64_t source, struct line_scan *scan)
{
	__cleanup_heap struct v8_heap heap = v8_heap__open(v8->jit, &v8->layout, V8_KEEP_PAGES);

	return !v8_string__read(&heap, source, MAX_SOURCE_CHARS, scan_lines, scan);
}

/* Each isolate numbers its own scripts, and may take over the memory of an ended one. */
static struct v8_cache_key key_of(const struct v8_origin *origin, const char *script_name)
{
	unsigned int hash;

	HASH_VALUE(script_name, strlen(script_name), hash);
	return (struct v8_cache_key){
		V8_CACHED_LINES, { origin->script, origin->script_id, origin->source_length, hash }
	};
}

static const bytes_t *parse_starts(struct v8 *v8, const struct v8_cache_key *key,
				   const struct jit_blob *source)
{
	__cleanup_vec struct line_scan scan = {};

	if (v8_string__parse(source, scan_lines, &scan))
		return NULL;
	return v8_cache__add(&v8->cache, key, &scan.starts);
}

static const bytes_t *read_starts(struct v8 *v8, const struct v8_cache_key *key,
				  const struct v8_origin *origin)
{
	uint64_t source;

	for (int i = 0; i < READ_ATTEMPTS && (source = current_source(v8, origin)); i++) {
		__cleanup_vec struct line_scan scan = {};

		/* The collector may move the string while it is being read. */
		if (scan_source(v8, source, &scan) && current_source(v8, origin) == source)
			return v8_cache__add(&v8->cache, key, &scan.starts);
	}
	return NULL;
}

/* Each function of a script asks for its lines, and a read may fail only at the source's end. */
static const bytes_t *try_read_starts(struct v8 *v8, const struct v8_cache_key *key,
				      const struct v8_origin *origin)
{
	struct v8_cache_key failure_key = *key;
	uint64_t start_ns = now_ns();
	const bytes_t *found;
	bytes_t until = {};

	failure_key.what = V8_CACHED_NO_LINES;
	found = v8_cache__find(&v8->cache, &failure_key);
	if (found && start_ns < load_as(uint64_t, found->items))
		return NULL;
	found = read_starts(v8, key, origin);
	if (!found && current_source(v8, origin)) {
		bytes__put(&until, uint64_t,
			   start_ns + (now_ns() - start_ns) * (1 + REST_PER_FAILED_READ));
		v8_cache__add(&v8->cache, &failure_key, &until);
	}
	return found;
}

static int find_place(const bytes_t *table, const struct v8_origin *origin, uint32_t position,
		      struct v8_place *place)
{
	const struct {
		const uint32_t *items;
		size_t count;
	} starts = { (const uint32_t *)table->items, table->count / sizeof(uint32_t) };
	size_t before = vec_count_leading(start, &starts, *start <= position);

	if (position > origin->source_length)
		return -ESTALE;
	if (before == MAX_LINES)
		return -E2BIG;
	position += before ? -starts.items[before - 1] : (uint32_t)origin->column_offset;
	*place = (struct v8_place){ (int32_t)(before + origin->line_offset + 1),
				    (int32_t)(position + 1) };
	return 0;
}

int v8__locate(struct v8 *v8, const struct v8_origin *origin, const char *script_name,
	       const struct jit_blob *source, struct v8_place *place)
{
	struct v8_cache_key key = key_of(origin, script_name);
	const bytes_t *table = source ? parse_starts(v8, &key, source) : NULL;

	table = table ?: v8_cache__find(&v8->cache, &key) ?: try_read_starts(v8, &key, origin);
	if (!table)
		return current_source(v8, origin) ? -ENODATA : -ESTALE;
	return find_place(table, origin, origin->position, place);
}

uint32_t v8__line_at(struct v8 *v8, const struct v8_origin *origin, const char *script_name,
		     uint32_t position)
{
	struct v8_cache_key key = key_of(origin, script_name);
	const bytes_t *table = v8_cache__find(&v8->cache, &key);
	struct v8_place place;

	return table && !find_place(table, origin, position, &place) ? MAX(place.line, 0) : 0;
}
