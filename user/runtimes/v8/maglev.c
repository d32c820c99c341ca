// SPDX-License-Identifier: BSD-2-Clause
/*
 * Maglev keeps no source positions. But it must be able to rebuild the interpreter's frames after
 * each call, and at each check that may fail. Those points become sparse positions.
 */
#include "runtimes/v8/lines.h"
#include "runtimes/v8/machine.h"
#include "runtimes/v8/translations.h"

#define SAFEPOINTS_FORMAT ((struct v8_safepoint_format){ .header_bytes = 16, .extra_bytes = 1 })
#define MAX_CHECKS (1U << 18)

/* Slots of the deoptimisation data. These two are counted from that of the inlined calls. */
#define NR_CHECKS_SLOT 2
#define FIRST_POINT_SLOT 4
#define TRANSLATIONS_SLOT 0

/* The slots of one point. Those of the checks come first, in the order of their exits. */
enum {
	POINT_BYTECODE_OFFSET,
	POINT_TRANSLATION,
	POINT_EXIT,
	SLOTS_PER_POINT
};

struct points {
	struct v8_lines *lines;
	struct v8_translations translations;
	VEC(struct jit_position) positions;
};

/* 0 if there is no such slot. */
static uint32_t deopt_number(const struct v8_lines *lines, uint64_t slot)
{
	slot += lines->heap->layout->deopt_inlining_slot;
	if (slot < v8_array_length(lines->heap, lines->deopt_data))
		return v8_smi(lines->heap, lines->deopt_data, v8_lines__deopt_slot(slot));
	lines->heap->failed = true;
	return 0;
}

static uint32_t point_number(const struct v8_lines *lines, uint64_t point, unsigned int slot)
{
	return deopt_number(lines, FIRST_POINT_SLOT + point * SLOTS_PER_POINT + slot);
}

static uint32_t add_frame(struct v8_lines *lines, uint32_t caller,
			  const struct v8_translated_frame *frame)
{
	struct v8_inlined *inlined = v8_lines__inlined(lines, frame->literal);
	const struct v8_position *position;
	uint64_t bytecode;

	if (!inlined || (!caller && inlined != lines->inlined.items))
		return 0;
	if (!inlined->has_positions) {
		bytecode = v8_shared__bytecode(lines->heap, inlined->shared);
		if (!bytecode ||
		    !v8_bytecode__read_positions(lines->heap, bytecode, &inlined->positions))
			return 0;
		inlined->has_positions = true;
	}
	position = v8_positions__find(&inlined->positions, frame->bytecode_offset);
	return v8_lines__add_scope(lines, caller, inlined,
				   position ? position->in_script : V8_NO_POSITION);
}

/* 0 if it cannot be had. */
static uint32_t scope_of(struct points *points, uint32_t point)
{
	uint32_t offset = point_number(points->lines, point, POINT_TRANSLATION), scope = 0;
	__cleanup_vec v8_translated_frames_t frames = {};

	if (!v8_translations__read_frames(&points->translations, offset, &frames))
		return 0;
	vec_for_each(frame, &frames) {
		scope = add_frame(points->lines, scope, frame);
		if (!scope)
			break;
	}
	return scope;
}

static bool add_calls(struct points *points)
{
	__cleanup_vec v8_safepoints_t safepoints = {};

	if (!v8_safepoints__read(&safepoints, points->lines, SAFEPOINTS_FORMAT))
		return false;
	vec_for_each(safepoint, &safepoints) {
		uint32_t scope = scope_of(points, safepoint->deopt_index);

		if (!scope)
			return false;
		*vec_add(&points->positions) =
			(struct jit_position){ safepoint->returns_to, scope };
		*vec_add(&points->positions) =
			(struct jit_position){ safepoint->diverted_to, scope };
	}
	return true;
}

static int compare_offsets(const void *a, const void *b)
{
	return COMPARE(((const struct jit_position *)a)->offset,
		       ((const struct jit_position *)b)->offset);
}

/* A check is known by its branch to an exit. */
static bool add_checks(struct points *points, const uint8_t *code, size_t size)
{
	uint32_t count = deopt_number(points->lines, NR_CHECKS_SLOT);
	__cleanup_vec VEC(struct jit_position) exits = {};
	uint64_t target;

	for (uint32_t i = 0; i < MIN(count, MAX_CHECKS); i++) {
		struct jit_position exit = { point_number(points->lines, i, POINT_EXIT),
					     scope_of(points, i) };

		if (!exit.scope || points->lines->heap->failed)
			return false;
		*vec_add(&exits) = exit;
	}
	for (size_t at = 0;
	     exits.count && for_arch(v8_machine)->find_branch(code, size, &at, &target); at++) {
		const struct jit_position *exit =
			bsearch(&(struct jit_position){ MIN(target, UINT32_MAX) }, exits.items,
				exits.count, sizeof(*exit), compare_offsets);

		if (exit)
			*vec_add(&points->positions) = (struct jit_position){ at, exit->scope };
	}
	return true;
}

static bool add_all(struct points *points)
{
	struct v8_lines *lines = points->lines;
	const struct v8_code *code = &lines->current.code;
	__cleanup_free uint8_t *bytes = xrealloc(NULL, code->size);

	if (v8_heap__read(lines->heap, code->start, bytes, code->size) || !add_calls(points) ||
	    !add_checks(points, bytes, code->size))
		return false;
	lines->builder.made.is_sparse = true;
	vec_sort(&points->positions, compare_offsets);
	vec_for_each(position, &points->positions)
		inlining_builder__add_position(&lines->builder, position->offset, position->scope);
	return true;
}

bool v8_maglev__read_lines(struct v8_lines *lines)
{
	struct points points = { lines, { .operand_counts = &lines->v8->operand_counts } };
	uint64_t table_at = v8_lines__deopt_slot(TRANSLATIONS_SLOT);
	bool is_whole;

	if (!lines->v8->operand_counts.count)
		return true;
	is_whole =
		v8_lines__open_optimized(lines) &&
		v8_heap__read_bytes(lines->heap, v8_field(lines->heap, lines->deopt_data, table_at),
				    &points.translations.table) &&
		add_all(&points);
	vec_free(&points.translations.table);
	vec_free(&points.positions);
	return is_whole;
}
