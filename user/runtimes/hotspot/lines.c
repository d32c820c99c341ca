// SPDX-License-Identifier: BSD-2-Clause
#include "runtimes/hotspot/lines.h"

#include "base/search.h"
#include "runtimes/hotspot/names.h"

#define MAX_PCS 65536
#define MAX_SOURCES 8192 /* the method itself and all that it inlines */
/* Of line tables and file names, for one compiled method. */
#define BUDGET_BYTES (1U << 20)
#define HAS_LINE_TABLE 1
#define LONG_PAIR 0xff
#define VARINT_BYTES 5
#define VARINT_FIRST_CONTINUED 192
/* From this version on, no byte of a varint is 0. */
#define FIRST_WITHOUT_ZEROS 20

struct line_start {
	uint32_t bci;
	uint32_t line;
};

/* One Java method's line table, by ascending bytecode index. */
struct source {
	char *file;
	VEC(struct line_start) starts;
};

struct stream {
	const struct layout *layout;
	struct reader *reader;
	uint64_t at;
};

struct debug_data {
	uint64_t pcs, pcs_end;
	uint64_t scopes;
	uint64_t metadata;
};

static uint8_t next_byte(struct stream *stream)
{
	return reader__number(stream->reader, stream->at++, 1);
}

static uint32_t next_varint(struct stream *stream)
{
	uint32_t excluded = stream->layout->version >= FIRST_WITHOUT_ZEROS, sum = 0;

	for (int i = 0; i < VARINT_BYTES; i++) {
		uint8_t byte = next_byte(stream);

		sum += (byte - excluded) << 6 * i;
		if (byte < VARINT_FIRST_CONTINUED)
			break;
	}
	return sum;
}

static uint32_t next_signed(struct stream *stream)
{
	uint32_t zigzag = next_varint(stream);

	return zigzag >> 1 ^ -(zigzag & 1);
}

static int compare_starts(const void *a, const void *b)
{
	const struct line_start *x = a, *y = b;

	return COMPARE(x->bci, y->bci) ?: COMPARE(x->line, y->line);
}

/* The table follows the bytecodes, which follow the ConstMethod. */
static struct source *read_source(struct lines *lines, const struct layout *layout,
				  struct reader *reader, uint64_t method)
{
	uint64_t constant = layout__get(layout, reader, method, METHOD_CONST);
	uint64_t table = constant + layout__value(layout, SIZEOF_CONST) +
			 layout__get(layout, reader, constant, CONST_CODE_SIZE);
	struct source *source = xcalloc(1, sizeof(*source));
	struct stream stream = { layout, reader, table };
	struct line_start start = {};
	uint8_t pair;

	if (!(layout__get(layout, reader, constant, CONST_FLAGS) & HAS_LINE_TABLE))
		return source;
	source->file = method__file(layout, reader, method);
	if (!source->file)
		return source;
	while (stream.at - table < lines->budget_bytes && (pair = next_byte(&stream))) {
		start.bci += pair == LONG_PAIR ? next_signed(&stream) : pair >> 3;
		start.line += pair == LONG_PAIR ? next_signed(&stream) : pair & 7;
		*vec_add(&source->starts) = start;
	}
	lines->budget_bytes -= MIN(lines->budget_bytes, stream.at - table + strlen(source->file));
	vec_sort(&source->starts, compare_starts);
	return source;
}

/* 0 if there is none. */
static uint32_t line_at(const struct source *source, uint32_t bci)
{
	size_t count = vec_count_leading(start, &source->starts, start->bci <= bci);

	return count ? source->starts.items[count - 1].line : 0;
}

static struct debug_data locate(const struct layout *layout, const struct blob *blob)
{
	uint64_t pcs = blob__get(blob, layout, NMETHOD_PCS_OFFSET);
	uint64_t apart = blob__get(blob, layout, NMETHOD_IMMUTABLE_DATA);

	if (layout__has(layout, NMETHOD_IMMUTABLE_DATA))
		return (struct debug_data){
			.pcs = apart + pcs,
			.pcs_end = apart + blob__get(blob, layout, NMETHOD_SCOPES_OFFSET),
			.scopes = apart + blob__get(blob, layout, NMETHOD_SCOPES_OFFSET),
			.metadata = blob__get(blob, layout, BLOB_MUTABLE_DATA) +
				    blob__get(blob, layout, BLOB_RELOCATION_SIZE),
		};
	return (struct debug_data){
		.pcs = blob->address + pcs,
		.pcs_end = blob->address + blob__get(blob, layout, NMETHOD_DEPENDENCIES_OFFSET),
		.scopes = blob__get(blob, layout, NMETHOD_SCOPES_BEGIN),
		.metadata = blob->address + blob__get(blob, layout, NMETHOD_METADATA_OFFSET),
	};
}

/* A scope starts with its caller's offset, a 1-based index of its Method, and its bci + 1. */
static void add_scope(struct lines *lines, struct stream *scope, uint64_t metadata, uint32_t offset)
{
	struct jit_line entry = { offset };
	const struct jit_line *last;
	struct source **source;
	uint32_t index, bci;

	next_varint(scope);
	index = next_varint(scope) - 1;
	bci = next_varint(scope);
	if (index >= MAX_SOURCES)
		return;
	if (index >= lines->sources.count)
		vec_grow(&lines->sources, index + 1 - lines->sources.count);
	source = &lines->sources.items[index];
	if (!*source)
		*source = read_source(
			lines, scope->layout, scope->reader,
			reader__pointer(scope->reader, metadata + index * sizeof(uint64_t)));
	entry.line = line_at(*source, bci ? bci - 1 : 0);
	entry.file = (*source)->file;
	last = lines->entries.count ? &lines->entries.items[lines->entries.count - 1] : NULL;
	if (entry.line && !scope->reader->err &&
	    !(last && last->line == entry.line && last->file == entry.file))
		*vec_add(&lines->entries) = entry;
}

void lines__read(struct lines *lines, const struct layout *layout, struct reader *reader,
		 const struct blob *blob)
{
	uint64_t stride = layout__value(layout, SIZEOF_PC), count, begin = 0;
	struct debug_data data = locate(layout, blob);

	if (!layout->has_lines || data.pcs_end < data.pcs)
		return;
	count = MIN((data.pcs_end - data.pcs) / stride, MAX_PCS);
	lines->budget_bytes = BUDGET_BYTES;
	for (uint64_t pc = data.pcs; count-- && lines->budget_bytes && !reader->err; pc += stride) {
		/* A PcDesc is at the end of the code that it describes. */
		uint64_t end = layout__get(layout, reader, pc, PC_OFFSET);
		uint64_t scope = layout__get(layout, reader, pc, PC_SCOPE);

		if (!scope || end <= begin || end > blob->code_size)
			continue;
		add_scope(lines, &(struct stream){ layout, reader, data.scopes + scope },
			  data.metadata, begin);
		begin = end;
	}
}

void lines__free(struct lines *lines)
{
	vec_for_each(source, &lines->sources) {
		if (!*source)
			continue;
		free((*source)->file);
		vec_free(&(*source)->starts);
		free(*source);
	}
	vec_free(&lines->sources);
	vec_free(&lines->entries);
}
