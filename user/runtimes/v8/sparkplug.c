// SPDX-License-Identifier: BSD-2-Clause
/*
 * Sparkplug translates one bytecode after the other. Its table has the length of the prologue, and
 * then that of each bytecode's instructions.
 */
#include "runtimes/v8/lines.h"
#include "runtimes/v8/varint.h"

/* Opcodes 0 and 1 are prefixes. They choose the second and the third row of sizes. */
#define NR_PREFIXES 2
#define NR_ROWS (1 + NR_PREFIXES)

/* False if there is no valid bytecode to step over. */
static bool skip_bytecode(struct v8_unpacker *bytecodes, const bytes_t *sizes)
{
	size_t row = 0, row_size = sizes->count / NR_ROWS;
	uint8_t opcode = v8_unpacker__byte(bytecodes), size;

	if (opcode < NR_PREFIXES) {
		row = 1 + opcode;
		opcode = v8_unpacker__byte(bytecodes);
	}
	size = opcode < row_size ? sizes->items[row * row_size + opcode] : 0;
	if (!size || bytecodes->failed)
		return false;
	bytecodes->at += size - 1;
	return true;
}

static bool add_lines(struct v8_lines *lines, struct v8_unpacker lengths,
		      struct v8_unpacker bytecodes, const v8_positions_t *positions)
{
	const struct v8_js_function *function = lines->function;
	const struct v8_position *last = NULL;
	uint64_t offset = v8_unpacker__varint(&lengths);

	v8_lines__add(lines, 0, function->script_name, lines->first_line);
	while (v8_unpacker__has_more(&lengths) && offset <= function->code.size) {
		const struct v8_position *position =
			v8_positions__find(positions, (int64_t)bytecodes.at);

		if (position != take(last, position))
			v8_lines__add(lines, offset, function->script_name,
				      v8__line_at(lines->v8, &function->origin,
						  function->script_name, position->in_script));
		if (!skip_bytecode(&bytecodes, &lines->v8->bytecode_sizes))
			return false;
		offset += v8_unpacker__varint(&lengths);
	}
	return !lengths.failed && offset <= function->code.size &&
	       bytecodes.at == bytecodes.table->count;
}

bool v8_sparkplug__read_lines(struct v8_lines *lines)
{
	struct v8_heap *heap = lines->heap;
	uint64_t code = lines->current.object, bytecode = v8_bytecode__find(heap, code);
	__cleanup_vec bytes_t lengths = {}, bytecodes = {};
	__cleanup_vec v8_positions_t positions = {};

	if (!bytecode || !v8_bytecode__read_positions(heap, bytecode, &positions))
		return false;
	if (!positions.count || !lines->v8->bytecode_sizes.count)
		return true;
	/* The code does not tell whose it is, but the first position is the function's start. */
	return positions.items[0].in_script == lines->function->origin.position &&
	       v8_heap__read_bytes(heap, v8_field(heap, code, heap->layout->code_positions),
				   &lengths) &&
	       v8_heap__read_bytes(heap, bytecode, &bytecodes) &&
	       add_lines(lines, (struct v8_unpacker){ &lengths },
			 (struct v8_unpacker){ &bytecodes }, &positions);
}
