// SPDX-License-Identifier: BSD-2-Clause
/* A table is the number of names, an entry for each, and then the subsection that they are in. */
#include "runtimes/v8/wasm_names.h"

#define PREAMBLE_BYTES 8
#define CUSTOM_SECTION 0
#define FUNCTION_NAMES 1
#define SECTION_TITLE "\4name"
#define MAX_HEADER_BYTES 6
#define MAX_SECTIONS 1024
#define MAX_NAMES (1U << 20) /* V8 allows a million functions */
#define MAX_NAMES_BYTES (64U << 20)

struct entry {
	uint32_t index;
	uint32_t offset;
	uint32_t length;
};

struct module {
	wasm_read_fn read_fn;
	void *context;
};

struct span {
	uint64_t start;
	uint64_t end;
};

static bool read_leb(const uint8_t *bytes, size_t size, size_t *at, uint32_t *value)
{
	*value = 0;
	for (unsigned int shift = 0; shift < 32 && *at < size; shift += 7) {
		uint8_t byte = bytes[(*at)++];

		*value |= (uint32_t)(byte & 0x7f) << shift;
		if (!(byte & 0x80))
			return true;
	}
	return false;
}

/* Takes sections, or subsections, off `rest` up to one with that id. -ENOENT if there is none. */
static int next_section(const struct module *module, struct span *rest, uint8_t id,
			struct span *body)
{
	for (int i = 0; i < MAX_SECTIONS && rest->start < rest->end; i++) {
		uint8_t header[MAX_HEADER_BYTES];
		size_t size = MIN(sizeof(header), rest->end - rest->start), at = 1;
		int err = module->read_fn(module->context, rest->start, header, size);
		uint32_t length;

		if (err)
			return err;
		if (!read_leb(header, size, &at, &length) || length > rest->end - rest->start - at)
			break;
		*body = (struct span){ rest->start + at, rest->start + at + length };
		rest->start = body->end;
		if (header[0] == id)
			return 0;
	}
	return -ENOENT;
}

static int find_function_names(const struct module *module, struct span rest, struct span *names)
{
	char title[sizeof(SECTION_TITLE) - 1];
	struct span body;

	for (int i = 0; i < MAX_SECTIONS; i++) {
		int err = next_section(module, &rest, CUSTOM_SECTION, &body);

		if (!err && body.end - body.start < sizeof(title))
			continue;
		err = err ?: module->read_fn(module->context, body.start, title, sizeof(title));
		if (err)
			return err;
		body.start += sizeof(title);
		if (!memcmp(title, SECTION_TITLE, sizeof(title)))
			return next_section(module, &body, FUNCTION_NAMES, names);
	}
	return -ENOENT;
}

static int compare_entries(const void *a, const void *b)
{
	return COMPARE(((const struct entry *)a)->index, ((const struct entry *)b)->index);
}

static void make_table(bytes_t *table, const uint8_t *bytes, size_t size)
{
	__cleanup_vec VEC(struct entry) entries = {};
	struct entry entry;
	uint32_t count;
	size_t at = 0;

	if (!read_leb(bytes, size, &at, &count))
		return;
	while (entries.count < MIN(count, MAX_NAMES) && read_leb(bytes, size, &at, &entry.index) &&
	       read_leb(bytes, size, &at, &entry.length) && entry.length <= size - at) {
		entry.offset = at;
		at += entry.length;
		*vec_add(&entries) = entry;
	}
	vec_sort(&entries, compare_entries);
	bytes__put(table, uint32_t, entries.count);
	bytes__append(table, entries.items, entries.count * sizeof(entry));
	bytes__append(table, bytes, at);
}

int wasm_names__read(bytes_t *table, uint64_t module_size, wasm_read_fn read_fn, void *context)
{
	struct module module = { read_fn, context };
	__cleanup_free uint8_t *bytes = NULL;
	struct span sections = { PREAMBLE_BYTES, module_size }, names = {};
	int err = find_function_names(&module, sections, &names);
	size_t size = MIN(names.end - names.start, MAX_NAMES_BYTES);

	if (err || !size)
		return err == -ENOENT ? 0 : err;
	bytes = xrealloc(NULL, size);
	err = read_fn(context, names.start, bytes, size);
	if (!err)
		make_table(table, bytes, size);
	return err;
}

char *wasm_names__find(const bytes_t *table, uint32_t index)
{
	const struct entry *entries, *entry;
	uint32_t count;

	if (!table->count)
		return NULL;
	count = load_as(uint32_t, table->items);
	entries = (const struct entry *)(table->items + sizeof(count));
	entry = bsearch(&(struct entry){ index }, entries, count, sizeof(*entry), compare_entries);
	if (!entry || !entry->length)
		return NULL;
	return xasprintf("%.*s", (int)entry->length,
			 (const char *)(entries + count) + entry->offset);
}
