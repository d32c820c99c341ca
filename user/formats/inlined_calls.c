// SPDX-License-Identifier: BSD-2-Clause
#include "formats/inlined_calls.h"

#include <dwarf.h>

#include "base/search.h"

#define MAX_RANGES (2U << 20)

struct call_range {
	uint64_t start, end;
	uint32_t call;
};

struct reader {
	struct inlined_calls *inlined;
	const struct debug_unit *unit;
	uint64_t deadline_ns;
	VEC(struct call_range) ranges; /* by ascending call */
};

/* An entry whose children are being read. */
struct level {
	Dwarf_Die entry;
	uint32_t caller;
};

static uint32_t number_of(Dwarf_Die *entry, unsigned int name, uint32_t otherwise)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value;

	return dwarf_formudata(dwarf_attr(entry, name, &attribute), &value) ? otherwise : value;
}

/* Gives the call's number, or 0 if no code is left of it. */
static uint32_t add_call(struct reader *reader, Dwarf_Die *entry, uint32_t caller)
{
	struct call_range range = { .call = reader->inlined->calls.count + 1 };
	size_t before = reader->ranges.count;
	Dwarf_Addr base;

	for (ptrdiff_t at = 0;
	     reader->ranges.count < MAX_RANGES &&
	     (at = dwarf_ranges(entry, at, &base, &range.start, &range.end)) > 0;) {
		if (range.start < range.end)
			*vec_add(&reader->ranges) = range;
	}
	if (reader->ranges.count == before)
		return 0;
	*vec_add(&reader->inlined->calls) = (struct inlined_call){
		caller, debug_unit__reference(reader->unit, entry, DW_AT_abstract_origin),
		number_of(entry, DW_AT_call_file, UINT32_MAX), number_of(entry, DW_AT_call_line, 0)
	};
	return range.call;
}

static bool is_dropped(struct inlined_calls *inlined, Dwarf_Die *function)
{
	Dwarf_Addr start, end;

	if (dwarf_lowpc(function, &start) || start)
		return false;
	if (!dwarf_highpc(function, &end))
		inlined->dropped_end = MAX(inlined->dropped_end, end);
	return true;
}

/* True if its children may be calls. Sets what they would be inlined into. */
static bool visit(struct reader *reader, Dwarf_Die *entry, uint32_t *caller)
{
	switch (dwarf_tag(entry)) {
	case DW_TAG_inlined_subroutine:
		return (*caller = add_call(reader, entry, *caller));
	case DW_TAG_subprogram:
		*caller = 0;
		return !dwarf_hasattr(entry, DW_AT_declaration) &&
		       !is_dropped(reader->inlined, entry);
	case DW_TAG_enumeration_type:
	case DW_TAG_subroutine_type:
	case DW_TAG_call_site:
		return false;
	default:
		return true;
	}
}

static bool visit_all(struct reader *reader, Dwarf_Die *root)
{
	struct level levels[MAX_INLINED_DEPTH] = { { *root } }, *level = levels;

	while (now_ns() < reader->deadline_ns && reader->ranges.count < MAX_RANGES) {
		uint32_t caller = level->caller;

		if (visit(reader, &level->entry, &caller) && dwarf_haschildren(&level->entry) > 0) {
			if (level == &levels[MAX_INLINED_DEPTH - 1])
				return false;
			if (!dwarf_child(&level->entry, &level[1].entry)) {
				(++level)->caller = caller;
				continue;
			}
		}
		while (level > levels && dwarf_siblingof(&level->entry, &level->entry))
			level--;
		if (level == levels)
			return true;
	}
	return false;
}

static int compare_spans(const void *first, const void *second)
{
	const struct inlined_span *a = first, *b = second;

	return COMPARE(a->address, b->address);
}

/* Starts a span at each end of each range. */
static void cut_spans(struct reader *reader)
{
	typeof(reader->inlined->spans) *spans = &reader->inlined->spans;
	size_t kept = 0;

	vec_for_each(range, &reader->ranges) {
		vec_add(spans)->address = range->start;
		vec_add(spans)->address = range->end;
	}
	vec_sort(spans, compare_spans);
	vec_for_each(span, spans) {
		if (!kept || spans->items[kept - 1].address != span->address)
			spans->items[kept++] = *span;
	}
	spans->count = kept;
}

/* A call comes after its caller, and so takes its spans from it. */
static bool assign_spans(struct reader *reader)
{
	typeof(reader->inlined->spans) *spans = &reader->inlined->spans;

	vec_for_each(range, &reader->ranges) {
		size_t i = vec_count_leading(span, spans, span->address < range->start);

		if (now_ns() >= reader->deadline_ns)
			return false;
		for (; spans->items[i].address < range->end; i++)
			spans->items[i].call = range->call;
	}
	return true;
}

bool inlined_calls__read(struct inlined_calls *inlined, struct debug_unit *unit,
			 uint64_t deadline_ns)
{
	struct reader reader = { inlined, unit, deadline_ns };
	bool is_whole = visit_all(&reader, &unit->root);

	if (is_whole) {
		cut_spans(&reader);
		is_whole = assign_spans(&reader);
	}
	vec_free(&reader.ranges);
	if (!is_whole)
		inlined_calls__free(inlined);
	return is_whole;
}

void inlined_calls__free(struct inlined_calls *inlined)
{
	vec_free(&inlined->calls);
	vec_free(&inlined->spans);
	inlined->dropped_end = 0;
}
