// SPDX-License-Identifier: BSD-2-Clause
#include "runtimes/hotspot/methods.h"

#include "base/search.h"
#include "runtimes/hotspot/names.h"
#include "runtimes/hotspot/stream.h"

#define HAS_LINE_TABLE 1
#define LONG_PAIR 0xff
#define MAX_LINE_STARTS 65535

static int compare_starts(const void *a, const void *b)
{
	const struct line_start *x = a, *y = b;

	return COMPARE(x->bci, y->bci) ?: COMPARE(x->line, y->line);
}

static void read_lines(struct method *method, struct stream *stream)
{
	struct line_start start = {};
	uint8_t pair;

	while (method->starts.count < MAX_LINE_STARTS && (pair = stream__byte(stream))) {
		start.bci += pair == LONG_PAIR ? stream__signed(stream) : pair >> 3;
		start.line += pair == LONG_PAIR ? stream__signed(stream) : pair & 7;
		*vec_add(&method->starts) = start;
	}
	vec_sort(&method->starts, compare_starts);
}

/* The bytecodes follow the ConstMethod, and the line table follows them. */
static void read_method(struct method *method, const struct layout *layout, struct reader *reader)
{
	uint64_t constant = layout__get(layout, reader, method->address, METHOD_CONST);
	uint64_t pool = layout__get(layout, reader, constant, CONST_POOL);

	method->name = method__name(layout, reader, method->address);
	if (!method->name || !layout->has_lines)
		return;
	method->pool_cache = layout__get(layout, reader, pool, POOL_CACHE);
	method->bytecodes = constant + layout__value(layout, SIZEOF_CONST);
	method->nr_bytecodes = layout__get(layout, reader, constant, CONST_CODE_SIZE);
	if (layout__get(layout, reader, constant, CONST_FLAGS) & HAS_LINE_TABLE)
		method->file = method__file(layout, reader, method->address);
	if (method->file)
		read_lines(method, &(struct stream){ layout, reader,
						     method->bytecodes + method->nr_bytecodes });
	if (reader->err)
		method->starts.count = 0;
}

static size_t size_of(const struct method *method)
{
	return sizeof(*method) + strlen(method->name ?: "") + strlen(method->file ?: "") +
	       method->starts.capacity * sizeof(*method->starts.items);
}

struct method *methods__find(const struct methods *methods, uint64_t address)
{
	struct method *method;

	HASH_FIND(hh, methods->all, &address, sizeof(address), method);
	return method;
}

struct method *methods__read(struct methods *methods, const struct layout *layout,
			     struct reader *reader, uint64_t address)
{
	struct method *method = xcalloc(1, sizeof(*method));
	int err = take(reader->err, 0);

	method->address = address;
	read_method(method, layout, reader);
	reader->err = err;
	methods->bytes += size_of(method);
	HASH_ADD(hh, methods->all, address, sizeof(address), method);
	return method;
}

static void free_method(struct method *method)
{
	free(method->name);
	free(method->file);
	vec_free(&method->starts);
	free(method);
}

void methods__remove(struct methods *methods, struct method *method)
{
	methods->bytes -= size_of(method);
	HASH_DEL(methods->all, method);
	free_method(method);
}

void methods__clear(struct methods *methods)
{
	hash_free(methods->all, free_method);
	methods->bytes = 0;
}

uint32_t method__line(const struct method *method, uint32_t bci)
{
	size_t count = vec_count_leading(start, &method->starts, start->bci <= bci);

	return count ? method->starts.items[count - 1].line : 0;
}
