// SPDX-License-Identifier: BSD-2-Clause
/* TurboFan has a source position table, and a list of the calls that it has inlined. */
#include "runtimes/v8/lines.h"

#define MAX_DEPTH 256

/* V8's InliningPosition. */
struct inlined_call {
	uint64_t site; /* a SourcePosition */
	int32_t literal; /* of the function that is called */
	uint32_t padding;
};

struct calls {
	struct v8_lines *lines;
	bytes_t list;
	VEC(uint32_t) sites; /* the scope of each call's site, or 0 until it is needed */
};

static uint32_t scope_of(struct calls *calls, struct v8_position position, int depth);

/* WebAssembly can be inlined too. It has no JavaScript source, and counts as its caller. */
static uint32_t inlined_scope(struct calls *calls, struct v8_position position, int depth)
{
	size_t index = position.inlining - 1;
	const struct v8_inlined *inlined;
	struct inlined_call call;
	uint32_t *site;

	if (index >= calls->sites.count || depth == MAX_DEPTH)
		return 0;
	call = load_as(struct inlined_call, calls->list.items + index * sizeof(call));
	site = &calls->sites.items[index];
	*site = *site ?: scope_of(calls, v8_position__unpack(call.site), depth + 1);
	if (!*site || v8_lines__is_foreign(calls->lines, call.literal))
		return *site;
	inlined = v8_lines__inlined(calls->lines, call.literal);
	return inlined ? v8_lines__add_scope(calls->lines, *site, inlined, position.in_script) : 0;
}

/* 0 if it cannot be had. */
static uint32_t scope_of(struct calls *calls, struct v8_position position, int depth)
{
	if (position.inlining)
		return inlined_scope(calls, position, depth);
	return v8_lines__add_scope(calls->lines, 0, &calls->lines->inlined.items[0],
				   position.in_script);
}

static bool add_position(struct calls *calls, uint32_t offset, const struct v8_position *position)
{
	uint32_t scope = position ? scope_of(calls, *position, 0) : 0;

	inlining_builder__add_position(&calls->lines->builder, offset, scope);
	return scope || !position;
}

/* A deoptimised frame returns to an exit at the code's end, which has no position of its own. */
static bool add_exits(struct calls *calls, const v8_positions_t *positions)
{
	const struct v8_layout *layout = calls->lines->heap->layout;
	struct v8_safepoint_format format = { layout->safepoints_count + 2 * sizeof(uint32_t) };
	__cleanup_vec v8_safepoints_t safepoints = {};

	if (!v8_safepoints__read(&safepoints, calls->lines, format))
		return false;
	vec_for_each(safepoint, &safepoints) {
		if (!add_position(calls, safepoint->diverted_to - 1,
				  v8_positions__find(positions, safepoint->returns_to - 1)))
			return false;
	}
	return true;
}

static bool add_all(struct calls *calls, const v8_positions_t *positions)
{
	vec_grow(&calls->sites, calls->list.count / sizeof(struct inlined_call));
	vec_for_each(position, positions) {
		if (!add_position(calls, MAX(position->offset, 0), position))
			return false;
	}
	return add_exits(calls, positions);
}

bool v8_turbofan__read_lines(struct v8_lines *lines)
{
	struct v8_heap *heap = lines->heap;
	const struct v8_layout *layout = heap->layout;
	uint64_t list_at = v8_lines__deopt_slot(layout->deopt_inlining_slot);
	__cleanup_vec v8_positions_t positions = {};
	__cleanup_vec bytes_t table = {};
	struct calls calls = { lines };
	bool is_whole = v8_lines__open_optimized(lines) &&
			v8_heap__read_bytes(heap, v8_field(heap, lines->deopt_data, list_at),
					    &calls.list) &&
			v8_heap__read_bytes(
				heap, v8_field(heap, lines->current.object, layout->code_positions),
				&table) &&
			v8_positions__parse(&positions, &table, layout->more_position_flags) &&
			add_all(&calls, &positions);

	vec_free(&calls.list);
	vec_free(&calls.sites);
	return is_whole;
}
