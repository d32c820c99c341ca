// SPDX-License-Identifier: BSD-2-Clause
/*
 * Deoptimisations. V8 passes on only the address of the exit that the code has taken. The reason
 * and the place of each exit are among the code's relocations, which are written back to front.
 */
#include "runtimes/health.h"
#include "runtimes/v8/sources.h"

#define TAG_BITS 2
#define LONG_TAG 3
#define SHORT_PC_BITS 6
#define INLINED_CALL_BYTES 16
#define INLINED_CALL_LITERAL 8
#define EXIT_BYTES 4
#define NO_REASON UINT32_MAX
#define MAX_REASON_BYTES 256

/* The kinds of relocation that have data: a byte for the reason, and 32 bits for the others. */
enum data_mode {
	MODE_CONSTANT_POOL, /* only arm64 has the two pools */
	MODE_VENEER_POOL,
	MODE_SCRIPT_OFFSET, /* the layout's first_deopt_mode */
	MODE_INLINING_ID,
	MODE_REASON,
	MODE_ID,
	MODE_NODE_ID,
	NR_DATA_MODES
};

struct exit {
	uint32_t in_script;
	uint32_t inlining; /* from 0, or -1 */
	uint32_t reason;
};

static uint8_t pop(bytes_t *bytes)
{
	return bytes->count ? bytes->items[--bytes->count] : 0;
}

static uint32_t pop_word(bytes_t *bytes)
{
	uint32_t word = 0;

	for (unsigned int shift = 0; shift < 32; shift += 8)
		word |= (uint32_t)pop(bytes) << shift;
	return word;
}

static uint64_t pop_jump(bytes_t *bytes)
{
	uint64_t jump = 0;

	for (unsigned int shift = 0, byte = 0x80; byte & 0x80 && shift < 32; shift += 7) {
		byte = pop(bytes);
		jump |= (uint64_t)(byte & 0x7f) << shift;
	}
	return jump << SHORT_PC_BITS;
}

/* An exit's notes lie in the last EXIT_BYTES before `offset`. Those before are another's. */
static struct exit find_exit(const struct v8_layout *layout, bytes_t relocations, uint64_t offset)
{
	struct exit exit = { V8_NO_POSITION, UINT32_MAX, NO_REASON };

	for (uint64_t pc = 0; relocations.count;) {
		uint8_t first = pop(&relocations), rest = first >> TAG_BITS;
		unsigned int mode = rest - layout->first_deopt_mode + MODE_SCRIPT_OFFSET;

		if (first % (1 << TAG_BITS) != LONG_TAG) {
			pc += rest;
			continue;
		}
		pc += rest == layout->jump_mode ? pop_jump(&relocations) : pop(&relocations);
		if (pc >= offset)
			break;
		if (offset - pc >= 2 * EXIT_BYTES && mode < NR_DATA_MODES)
			relocations.count -= MIN(relocations.count, mode == MODE_REASON ? 1 : 4);
		else if (mode == MODE_SCRIPT_OFFSET)
			exit.in_script = pop_word(&relocations);
		else if (mode == MODE_INLINING_ID)
			exit.inlining = pop_word(&relocations);
		else if (mode == MODE_REASON)
			exit.reason = pop(&relocations);
		else if (mode < NR_DATA_MODES)
			pop_word(&relocations);
	}
	return exit;
}

static uint64_t shared_at(struct v8_heap *heap, uint64_t code, uint32_t inlining)
{
	const struct v8_layout *layout = heap->layout;
	uint64_t data = v8_field(heap, code, layout->code_deopt_data);
	size_t at = (size_t)inlining * INLINED_CALL_BYTES;
	__cleanup_vec bytes_t calls = {};

	if (inlining == UINT32_MAX)
		return v8_deopt_data__shared(heap, data);
	if (!v8_heap__read_bytes(
		    heap, v8_field(heap, data, V8_ARRAY_SLOTS + 8 * layout->deopt_inlining_slot),
		    &calls) ||
	    at + INLINED_CALL_BYTES > calls.count)
		return 0;
	return v8_deopt_data__literal(heap, data,
				      load_as(int32_t, calls.items + at + INLINED_CALL_LITERAL));
}

static const char *read_reason(struct v8 *v8, uint32_t reason, char buffer[MAX_REASON_BYTES])
{
	uint64_t text;

	if (reason >= v8->deopt_reasons.size / sizeof(text) ||
	    jit_read(v8->jit, v8->deopt_reasons.address + reason * sizeof(text), &text,
		     sizeof(text)) ||
	    jit_read_string(v8->jit, text, buffer, MAX_REASON_BYTES) < 0)
		return NULL;
	return buffer;
}

/* False if the code has been collected or moved since. */
static bool read_exit(struct v8 *v8, struct v8_heap *heap, const struct jit_symbol *range,
		      uint64_t from, struct v8_found *code, struct exit *exit)
{
	uint64_t stream = range->address - v8->layout.stream_header + V8_OBJECT_TAG, array;
	__cleanup_vec bytes_t relocations = {};

	code->object = v8_stream_code(heap, stream);
	if (!v8__read_code(v8, code->object, range->address, &code->code) ||
	    code->code.size != range->size)
		return false;
	array = v8->layout.code_relocations
			? v8_field(heap, code->object, v8->layout.code_relocations)
			: v8_field(heap, stream, V8_STREAM_RELOCATIONS);
	if (!v8_heap__read_bytes(heap, array, &relocations))
		return false;
	*exit = find_exit(&v8->layout, relocations,
			  from - range->address + EXIT_BYTES * v8->layout.notes_after_exits);
	return true;
}

void v8__report_deopt(struct v8 *v8, uint64_t from)
{
	__cleanup_heap struct v8_heap heap = v8_heap__open(v8->jit, &v8->layout, V8_KEEP_PAGES);
	__cleanup_source struct v8_source source = {};
	struct jit_symbol range;
	struct jit_deopt deopt = { jit_lookup(v8->jit, from - 1, &range) };
	char reason[MAX_REASON_BYTES];
	struct v8_found code;
	struct exit exit;

	if (deopt.name && read_exit(v8, &heap, &range, from, &code, &exit)) {
		if (v8_source__read(&source, v8, &heap,
				    shared_at(&heap, code.object, exit.inlining),
				    v8__tier_mark(deopt.name))) {
			deopt.inlined = exit.inlining == UINT32_MAX ? NULL : source.name;
			deopt.file = source.script_name;
			deopt.line =
				v8__line_at(v8, &source.origin, source.script_name, exit.in_script);
		}
		deopt.reason = read_reason(v8, exit.reason, reason);
		if (!v8_found__is_current(v8, &code))
			deopt = (struct jit_deopt){ deopt.name };
	}
	jit_report_deopt(v8->jit, &deopt);
}
