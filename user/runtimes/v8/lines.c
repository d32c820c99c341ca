// SPDX-License-Identifier: BSD-2-Clause
#include "runtimes/v8/lines.h"

#define MAX_INLINED 1024

void v8_lines__add(struct v8_lines *lines, uint32_t offset, const char *file, uint32_t line)
{
	struct jit_line *last = &lines->table.items[lines->table.count - 1];

	/* The first entry stays, since it tells where the function is declared. */
	offset = MAX(offset, 1);
	if (offset == last->offset)
		*last = (struct jit_line){ offset, line, file };
	else if (line != last->line || strcmp(file, last->file) != 0)
		*vec_add(&lines->table) = (struct jit_line){ offset, line, file };
}

uint64_t v8_lines__deopt_slot(uint64_t index)
{
	return V8_ARRAY_SLOTS + 8 * index;
}

struct v8_inlined *v8_lines__inlined(struct v8_lines *lines, int64_t literal)
{
	uint64_t shared = v8_deopt_data__literal(lines->heap, lines->deopt_data, literal);
	__cleanup_source struct v8_source source = {};
	struct v8_inlined *added;

	vec_for_each(known, &lines->inlined) {
		if (known->shared == shared)
			return known;
	}
	if (lines->inlined.count == MAX_INLINED || !v8_is_object(shared) ||
	    !v8_source__read(&source, lines->v8, lines->heap, shared, lines->mark))
		return NULL;
	added = vec_add(&lines->inlined);
	*added = (struct v8_inlined){ shared, take(source, (struct v8_source){}) };
	return added;
}

bool v8_lines__is_foreign(struct v8_lines *lines, int64_t literal)
{
	struct v8_heap *heap = lines->heap;
	uint64_t shared = v8_deopt_data__literal(lines->heap, lines->deopt_data, literal);
	uint64_t scope;

	if (v8_type(heap, shared) != heap->layout->shared_type)
		return false;
	/* It has a name, or 0, in place of a ScopeInfo. */
	scope = v8_field(heap, shared, heap->layout->shared_scope);
	return !scope || v8_type(heap, scope) < V8_FIRST_NONSTRING_TYPE;
}

bool v8_lines__open_optimized(struct v8_lines *lines)
{
	const struct v8_origin *origin = &lines->function->origin;
	struct v8_heap *heap = lines->heap;
	const struct v8_inlined *own;

	lines->deopt_data = v8_field(heap, lines->current.object, heap->layout->code_deopt_data);
	if (v8_type(heap, lines->deopt_data) == ~0U ||
	    v8_array_length(heap, lines->deopt_data) <= heap->layout->deopt_inlining_slot)
		return false;
	own = v8_lines__inlined(lines, -1);
	return own && own->source.origin.script_id == origin->script_id &&
	       own->source.origin.position == origin->position;
}

uint32_t v8_lines__add_scope(struct v8_lines *lines, uint32_t caller,
			     const struct v8_inlined *inlined, uint32_t in_script)
{
	const struct v8_source *source = &inlined->source;
	uint32_t line = v8__line_at(lines->v8, &source->origin, source->script_name, in_script);

	return inlining_builder__add_scope(&lines->builder, caller, source->name,
					   source->script_name, line);
}

/* The code up to a sparse position is taken to be from its line. */
static void add_innermost_lines(struct v8_lines *lines, const struct jit_inlining *inlining)
{
	for (size_t i = 0; i < inlining->nr_positions; i++) {
		const struct jit_position *position = &inlining->positions[i];
		const struct jit_scope *scope = inlining__scope(inlining, position->scope);
		uint32_t from = position->offset;

		if (inlining->is_sparse)
			from = i ? position[-1].offset : 0;
		if (scope && *inlining__text(inlining, scope->file))
			v8_lines__add(lines, from, inlining__text(inlining, scope->file),
				      scope->line);
		else
			v8_lines__add(lines, from, lines->function->script_name, 0);
	}
}

/* The header of instructions that have been moved still leads to their Code object for a while. */
static bool find_code(struct v8_lines *lines)
{
	const struct v8_code *given = &lines->function->code;
	struct v8_found *current = &lines->current;
	struct v8_heap *heap = lines->heap;

	current->object =
		v8_stream_code(heap, given->start - heap->layout->stream_header + V8_OBJECT_TAG);
	if (v8_type(heap, current->object) != heap->layout->code_type)
		return false;
	v8_read_code(heap, current->object, &current->code);
	return current->code.size == given->size &&
	       !((current->code.flags ^ given->flags) & V8_KIND_MASK);
}

static bool read_tables(struct v8_lines *lines, v8_lines_fn read)
{
	__cleanup_heap struct v8_heap heap =
		v8_heap__open(lines->v8->jit, &lines->v8->layout, V8_KEEP_PAGES);
	bool is_whole;

	lines->heap = &heap;
	is_whole = find_code(lines) && read(lines) && !heap.failed &&
		   v8_found__is_current(lines->v8, &lines->current);
	lines->heap = NULL;
	return is_whole;
}

bool v8_lines__attach(struct v8_lines *lines, v8_lines_fn read, const struct v8_place *declared,
		      struct jit_code *code)
{
	const char *file = lines->function->script_name;
	bool is_whole;

	lines->first_line = MAX(declared->line, 0);
	*vec_add(&lines->table) = (struct jit_line){ 0, lines->first_line, file };
	*vec_add(&lines->table) = (struct jit_line){ 1, 0, file };
	is_whole = read_tables(lines, read);
	if (is_whole) {
		inlining_builder__attach(&lines->builder, code);
		add_innermost_lines(lines, &lines->builder.made);
	} else {
		lines->table.count = 2;
		lines->table.items[1] = (struct jit_line){ 1, 0, file };
	}
	code->lines = lines->table.items;
	code->nr_lines = *file && lines->first_line ? lines->table.count : 0;
	return is_whole;
}

void v8_lines__free(struct v8_lines *lines)
{
	vec_for_each(inlined, &lines->inlined) {
		v8_source__free(&inlined->source);
		vec_free(&inlined->positions);
	}
	vec_free(&lines->inlined);
	inlining_builder__free(&lines->builder);
	vec_free(&lines->table);
}
