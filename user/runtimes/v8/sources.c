// SPDX-License-Identifier: BSD-2-Clause
#include "runtimes/v8/sources.h"

#define DEBUG_INFO_SCRIPT 24
#define INTERPRETER_DATA_BYTECODE 8

uint64_t v8_deopt_data__shared(struct v8_heap *heap, uint64_t data)
{
	const struct v8_layout *layout = heap->layout;
	uint64_t shared;

	if (!v8_is_object(data) || v8_array_length(heap, data) <= layout->deopt_shared_slot)
		return 0;
	shared = v8_field(heap, data, V8_ARRAY_SLOTS + 8 * layout->deopt_shared_slot);
	return layout->deopt_wrapper_shared ? v8_field(heap, shared, layout->deopt_wrapper_shared)
					    : shared;
}

uint64_t v8_deopt_data__literal(struct v8_heap *heap, uint64_t data, int64_t index)
{
	uint64_t literals;

	if (index == -1)
		return v8_deopt_data__shared(heap, data);
	literals = v8_field(heap, data, V8_ARRAY_SLOTS + 8 * heap->layout->deopt_literals_slot);
	if (v8_type(heap, literals) == ~0U || (uint64_t)index >= v8_array_length(heap, literals))
		return 0;
	return v8_field(heap, literals, V8_ARRAY_SLOTS + 8 * index) & ~V8_WEAK_TAG;
}

uint64_t v8_shared__script(struct v8_heap *heap, uint64_t shared)
{
	uint64_t script = v8_field(heap, shared, heap->layout->shared_script);

	/* V8 11 puts a DebugInfo in between while a debugger or a coverage tool is at work. */
	if (v8_is_object(script) && v8_type(heap, script) != heap->layout->script_type)
		return v8_field(heap, script, DEBUG_INFO_SCRIPT);
	return script;
}

bool v8_source__read(struct v8_source *source, struct v8 *v8, struct v8_heap *heap, uint64_t shared,
		     char mark)
{
	__cleanup_free char *name = NULL;
	struct v8_function function = {};
	struct v8_place place;

	if (!v8_read_function(heap, shared, v8_shared__script(heap, shared), &function))
		return false;
	name = v8_string__read_text(heap, function.name);
	source->script_name = v8_string__read_text(heap, function.script_name);
	source->origin = function.origin;
	if (!name || !source->script_name ||
	    v8__locate(v8, &source->origin, source->script_name, NULL, &place))
		return false;
	source->name = v8__js_name(v8, (char[]){ mark, '\0' }, name, source->script_name, &place);
	return true;
}

void v8_source__free(struct v8_source *source)
{
	free(source->name);
	free(source->script_name);
}

uint64_t v8_bytecode__find(struct v8_heap *heap, uint64_t data)
{
	const struct v8_layout *layout = heap->layout;

	if (v8_type(heap, data) == layout->code_type)
		data = v8_field(heap, data, layout->code_deopt_data);
	if (v8_type(heap, data) == layout->interpreter_data_type)
		data = v8_field(heap, data, INTERPRETER_DATA_BYTECODE);
	return v8_type(heap, data) == layout->bytecode_type ? data : 0;
}

uint64_t v8_shared__bytecode(struct v8_heap *heap, uint64_t shared)
{
	if (v8_type(heap, shared) != heap->layout->shared_type)
		return 0;
	return v8_bytecode__find(heap, v8_field(heap, shared, V8_SHARED_DATA));
}

bool v8_bytecode__read_positions(struct v8_heap *heap, uint64_t bytecode, v8_positions_t *positions)
{
	uint64_t array = v8_field(heap, bytecode, heap->layout->bytecode_positions);
	__cleanup_vec bytes_t table = {};

	if (v8_heap__read_bytes(heap, array, &table))
		return v8_positions__parse(positions, &table, heap->layout->more_position_flags);
	/* In its place is 0 or `undefined`. An object that is being moved has no type. */
	return !heap->failed && (!v8_is_object(array) || v8_type(heap, array) != ~0U);
}
