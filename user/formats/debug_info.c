// SPDX-License-Identifier: BSD-2-Clause
#include "formats/debug_info.h"

#include <dwarf.h>

#include "base/hash.h"
#include "base/search.h"
#include "formats/demangle.h"
#include "formats/inlined_calls.h"
#include "formats/line_table.h"

#define MAX_UNITS (1U << 20)
#define MAX_UNIT_RANGES (4U << 20)
#define MAX_TABLE_BYTES (128U << 20) /* past this, all tables are dropped and read anew */
#define MAX_NAME_HOPS 8
/* Of a unit, to read its first entry. That may hold the compiler's whole command line. */
#define ROOT_BYTES 16384

struct unit_range {
	uint64_t start, end;
	size_t unit;
};

struct callee_name {
	UT_hash_handle hh;
	uint32_t offset;
	char text[];
};

struct unit_tables {
	UT_hash_handle hh;
	const uint64_t *key; /* its place in unit_ends */
	struct line_table lines;
	struct inlined_calls inlined;
	struct callee_name *names;
};

/* The making of one source map. */
struct mapper {
	struct debug_info *info;
	struct unit_tables *tables;
	struct source_map *map;
	/* The latest chain of calls, outermost first, with the scope that each call is made in. */
	struct {
		uint32_t call, scope;
	} chain[MAX_INLINED_DEPTH];
	size_t depth;
};

static bool has_time(const struct debug_info *info)
{
	return now_ns() < info->reader->deadline_ns;
}

static void add_unit_ranges(struct debug_info *info, uint64_t offset, size_t size)
{
	__cleanup(debug_unit__close) struct debug_unit unit = {};
	struct unit_range range = { .unit = info->unit_ends.count };
	Dwarf_Addr base;

	if (!debug_unit__open(&unit, &info->sections, offset, MIN(size, ROOT_BYTES)))
		return;
	for (ptrdiff_t at = 0;
	     info->ranges.count < MAX_UNIT_RANGES &&
	     (at = dwarf_ranges(&unit.root, at, &base, &range.start, &range.end)) > 0;) {
		if (range.start && range.start < range.end)
			*vec_add(&info->ranges) = range;
	}
}

static int compare_ranges(const void *first, const void *second)
{
	const struct unit_range *a = first, *b = second;

	return COMPARE(a->start, b->start) ?: COMPARE(b->unit, a->unit);
}

/* Clang leaves out .debug_aranges, so each unit is asked for its addresses. */
static void index_units(struct debug_info *info)
{
	for (uint64_t at = 0, size;
	     info->unit_ends.count < MAX_UNITS && has_time(info) &&
	     (size = dwarf_sections__entry_size(&info->sections, DEBUG_INFO, at));
	     at += size) {
		add_unit_ranges(info, at, size);
		*vec_add(&info->unit_ends) = at + size;
	}
	vec_sort(&info->ranges, compare_ranges);
}

/* It stays open until the next call at least. NULL if it cannot be read. */
static struct debug_unit *open_unit(struct debug_info *info, size_t index)
{
	uint64_t offset = index ? info->unit_ends.items[index - 1] : 0;
	struct debug_unit *open = info->reader->open, unit;
	size_t i = 0;

	while (i < ARRAY_SIZE(info->reader->open) - 1 &&
	       (open[i].sections != &info->sections || open[i].offset != offset))
		i++;
	unit = open[i];
	if (unit.sections != &info->sections || unit.offset != offset) {
		debug_unit__close(&unit);
		if (!debug_unit__open(&unit, &info->sections, offset,
				      info->unit_ends.items[index] - offset))
			debug_unit__close(&unit);
	}
	memmove(open + 1, open, i * sizeof(*open));
	*open = unit;
	return unit.sections ? open : NULL;
}

static void free_tables(struct unit_tables *tables)
{
	line_table__free(&tables->lines);
	inlined_calls__free(&tables->inlined);
	hash_free(tables->names, free);
	free(tables);
}

static void drop_tables(struct debug_reader *reader)
{
	hash_free(reader->tables, free_tables);
	reader->table_bytes = 0;
}

/* Without its inlined calls, a unit's lines would be taken for those of the wrong functions. */
static void read_tables(struct debug_info *info, struct debug_unit *unit,
			struct unit_tables *tables)
{
	__cleanup_free char *folder = debug_unit__string(unit, &unit->root, DW_AT_comp_dir);
	uint64_t offset;

	if (inlined_calls__read(&tables->inlined, unit, info->reader->deadline_ns) &&
	    debug_unit__line_table(unit, &offset))
		line_table__read(&tables->lines, &info->sections, offset, folder);
	info->reader->table_bytes += tables->lines.held_bytes +
				     tables->inlined.calls.capacity * sizeof(struct inlined_call) +
				     tables->inlined.spans.capacity * sizeof(struct inlined_span);
}

static struct unit_tables *find_tables(struct debug_info *info, uint64_t address)
{
	size_t count = vec_count_leading(range, &info->ranges, range->start <= address), index;
	struct debug_reader *reader = info->reader;
	struct unit_tables *tables;
	struct debug_unit *unit;
	const uint64_t *key;

	if (!count || address >= info->ranges.items[count - 1].end)
		return NULL;
	if (reader->table_bytes > MAX_TABLE_BYTES)
		drop_tables(reader);
	index = info->ranges.items[count - 1].unit;
	key = &info->unit_ends.items[index];
	HASH_FIND_PTR(reader->tables, &key, tables);
	if (tables)
		return tables;
	tables = xcalloc(1, sizeof(*tables));
	tables->key = key;
	HASH_ADD_PTR(reader->tables, key, tables);
	reader->table_bytes += sizeof(*tables);
	if ((unit = open_unit(info, index)))
		read_tables(info, unit, tables);
	return tables;
}

/* The name with its classes and namespaces, if the entry has a mangled one. Else NULL. */
static char *qualified_name(const struct debug_unit *unit, Dwarf_Die *entry)
{
	__cleanup_free char *symbol =
		debug_unit__string(unit, entry, DW_AT_linkage_name)
			?: debug_unit__string(unit, entry, DW_AT_MIPS_linkage_name);
	char buffer[MAX_DEMANGLED_BYTES];

	return symbol && demangle(symbol, false, buffer) == buffer ? xstrdup(buffer) : NULL;
}

/* A function's entry may leave its names to an earlier declaration. NULL if none has any. */
static char *read_name(struct debug_info *info, uint64_t offset)
{
	__cleanup_free char *plain = NULL;

	for (int hops = 0; offset && hops < MAX_NAME_HOPS && has_time(info); hops++) {
		size_t index = vec_count_leading(end, &info->unit_ends, *end <= offset);
		const struct debug_unit *unit =
			index < info->unit_ends.count ? open_unit(info, index) : NULL;
		char *qualified;
		Dwarf_Die entry;

		if (!unit || !debug_unit__entry(unit, offset, &entry))
			break;
		if ((qualified = qualified_name(unit, &entry)))
			return qualified;
		plain = plain ?: debug_unit__string(unit, &entry, DW_AT_name);
		offset = debug_unit__reference(unit, &entry, DW_AT_abstract_origin)
				 ?: debug_unit__reference(unit, &entry, DW_AT_specification);
	}
	return take(plain, NULL);
}

static struct callee_name *add_name(struct mapper *mapper, uint32_t offset)
{
	__cleanup_free char *found = read_name(mapper->info, offset);
	const char *text = found && *found ? found : UNNAMED_INLINED;
	size_t length = strlen(text);
	struct callee_name *name;

	/* Julia ends the names of inlined functions so. */
	length -= length > 1 && text[length - 1] == ';';
	name = xcalloc(1, sizeof(*name) + length + 1);
	name->offset = offset;
	memcpy(name->text, text, length);
	HASH_ADD(hh, mapper->tables->names, offset, sizeof(offset), name);
	mapper->info->reader->table_bytes += sizeof(*name) + length;
	return name;
}

static const struct inlined_call *call_of(const struct mapper *mapper, uint32_t number)
{
	return &mapper->tables->inlined.calls.items[number - 1];
}

/* Adds a line of the function that the first `depth` calls of the chain lead to. */
static uint32_t add_scope(struct mapper *mapper, size_t depth, const char *file, uint32_t line)
{
	struct callee_name *name;
	uint32_t callee;

	if (!depth)
		return inlining_builder__add_scope(&mapper->map->inlining, 0, NULL, file, line);
	callee = call_of(mapper, mapper->chain[depth - 1].call)->callee;
	HASH_FIND(hh, mapper->tables->names, &callee, sizeof(callee), name);
	name = name ?: add_name(mapper, callee);
	mapper->map->has_inlined_calls = true;
	return inlining_builder__add_scope(&mapper->map->inlining, mapper->chain[depth - 1].scope,
					   name->text, file, line);
}

/* Makes the chain end in this call. What it shares with the last one is not added again. */
static void enter_call(struct mapper *mapper, uint32_t number)
{
	uint32_t inner_first[MAX_INLINED_DEPTH];
	size_t count = 0, shared = 0;

	for (; number; number = call_of(mapper, number)->caller)
		inner_first[count++] = number;
	while (shared < MIN(count, mapper->depth) &&
	       mapper->chain[shared].call == inner_first[count - 1 - shared])
		shared++;
	for (size_t i = shared; i < count; i++) {
		const struct inlined_call *call = call_of(mapper, inner_first[count - 1 - i]);

		mapper->chain[i].call = inner_first[count - 1 - i];
		mapper->chain[i].scope =
			add_scope(mapper, i, line_table__file(&mapper->tables->lines, call->file),
				  call->line);
	}
	mapper->depth = count;
}

static void add_line(struct source_map *map, struct jit_line line)
{
	const struct jit_line *last =
		map->lines.count ? &map->lines.items[map->lines.count - 1] : NULL;

	line.file = line.file ?: last ? last->file : NULL;
	if (last ? last->line != line.line || last->file != line.file : !!line.file)
		*vec_add(&map->lines) = line;
}

static void add_position(struct mapper *mapper, uint32_t offset, const struct line_row *row,
			 uint32_t call)
{
	const char *file = row ? line_table__file(&mapper->tables->lines, row->file) : NULL;
	uint32_t line = file ? row->line : 0;

	enter_call(mapper, call);
	inlining_builder__add_position(&mapper->map->inlining, offset,
				       file || call ? add_scope(mapper, mapper->depth, file, line)
						    : 0);
	add_line(mapper->map, (struct jit_line){ offset, line, file });
}

static bool has_room(const struct mapper *mapper)
{
	const struct inlining_builder *made = &mapper->map->inlining;

	return made->texts.count + made->scopes.count * sizeof(struct jit_scope) <
		       JIT_MAX_INLINING_BYTES &&
	       mapper->info->reader->table_bytes < 2ULL * MAX_TABLE_BYTES && has_time(mapper->info);
}

/* A position begins wherever the line or the innermost call changes. */
static void add_positions(struct mapper *mapper, uint64_t start, uint32_t size)
{
	const typeof(mapper->tables->lines.rows) *rows = &mapper->tables->lines.rows;
	const typeof(mapper->tables->inlined.spans) *spans = &mapper->tables->inlined.spans;
	size_t row = vec_count_leading(each, rows, each->address <= start);
	size_t span = vec_count_leading(each, spans, each->address <= start);

	for (uint64_t at = start; at - start < size && at != UINT64_MAX;) {
		uint64_t next_row = row < rows->count ? rows->items[row].address : UINT64_MAX;
		uint64_t next_span = span < spans->count ? spans->items[span].address : UINT64_MAX;
		bool has_line = row && at >= mapper->tables->inlined.dropped_end;

		if (!has_room(mapper)) {
			add_position(mapper, at - start, NULL, 0);
			return;
		}
		add_position(mapper, at - start, has_line ? &rows->items[row - 1] : NULL,
			     span ? spans->items[span - 1].call : 0);
		at = MIN(next_row, next_span);
		row += at == next_row;
		span += at == next_span;
	}
}

void debug_info__describe(struct debug_info *info, uint64_t start, uint32_t size,
			  struct source_map *map)
{
	struct debug_reader *reader = info->reader;
	struct mapper mapper = { info, .map = map };
	uint64_t began_ns = now_ns();

	if (reader->spent_ns >= reader->allowed_ns)
		return;
	reader->deadline_ns = began_ns + reader->allowed_ns - reader->spent_ns;
	if (!take(info->is_indexed, true))
		index_units(info);
	if ((mapper.tables = find_tables(info, start)))
		add_positions(&mapper, start, size);
	reader->spent_ns += now_ns() - began_ns;
}

void debug_info__free(struct debug_info *info)
{
	if (info->is_indexed) {
		for (size_t i = 0; i < ARRAY_SIZE(info->reader->open); i++)
			debug_unit__close(&info->reader->open[i]);
		drop_tables(info->reader);
	}
	dwarf_sections__free(&info->sections);
	vec_free(&info->unit_ends);
	vec_free(&info->ranges);
	info->is_indexed = false;
}

void source_map__free(struct source_map *map)
{
	inlining_builder__free(&map->inlining);
	vec_free(&map->lines);
}
