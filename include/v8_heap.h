/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * V8's heap objects as they lie in a target, and what its probes send. The probes and the walker
 * both read objects with the functions here, each through a v8_load() of its own.
 */
#ifndef JITSNOOP_V8_HEAP_H
#define JITSNOOP_V8_HEAP_H

#include <linux/types.h>
#include <stdbool.h>

#include "jitsnoop/capture.h"

/* Offsets that are the same in every known version. */
#define V8_MAP_INSTANCE_TYPE 12
#define V8_STREAM_CODE 8
#define V8_STREAM_RELOCATIONS 16
#define V8_CODE_STREAM 32
#define V8_CODE_START 40
#define V8_SHARED_DATA 8
#define V8_SHARED_LITERAL_AFTER_FLAGS 4
#define V8_SCRIPT_SOURCE 8
#define V8_SCRIPT_NAME 16
#define V8_SCRIPT_LINE_OFFSET 24
#define V8_SCRIPT_COLUMN_OFFSET 32
#define V8_SCRIPT_ID 64
#define V8_SCRIPT_FUNCTIONS 88 /* unless the layout has another */
#define V8_SCOPE_LOCALS 24
#define V8_ARRAY_LENGTH 8
#define V8_ARRAY_SLOTS 16
#define V8_STRING_LENGTH 12
#define V8_STRING_CHARS 16
#define V8_STRING_FIRST 16 /* also the parent of a sliced string, and the actual of a thin one */
#define V8_STRING_SECOND 24
#define V8_STRING_OFFSET 24
#define V8_STRING_EXTERNAL_CHARS 24
#define V8_WASM_CODE_START 8

#define V8_OBJECT_TAG 1
#define V8_WEAK_TAG 2ULL

#define V8_KIND_MASK 15
#define V8_KIND_REGEXP 3 /* these two come `later_kinds` later */
#define V8_KIND_JS_TO_WASM 7
/* It is no flag of V8's, and stands for a field. */
#define V8_CODE_IS_OSR (1U << 31)
#define V8_MAGLEV_AFTER_SPARKPLUG 1
#define V8_TURBOFAN_AFTER_SPARKPLUG 2

#define V8_SCOPE_TYPE_MASK 15
#define V8_SCOPE_HAS_CLASS_VARIABLE (1 << 10)
#define V8_SCOPE_HAS_NAME (3 << 12)
#define V8_SCOPE_HAS_INFERRED_NAME (1 << 14)
#define V8_SCOPE_MAX_INLINE_LOCALS 74

#define V8_FIRST_NONSTRING_TYPE 128
#define V8_STRING_SHAPE_MASK 7
#define V8_STRING_ONE_BYTE 8
#define V8_STRING_UNCACHED 16

enum v8_string_shape {
	V8_SEQUENTIAL = 0,
	V8_CONS = 1,
	V8_EXTERNAL = 2,
	V8_SLICED = 3,
	V8_THIN = 5,
};

/* What differs between versions. docs/node.md tells where each value shows. */
struct v8_layout {
	__u16 major, minor;
	bool is_unpublished; /* the binary has no symbols, so all of these come from a table */
	bool is_code_its_stream; /* a Code object holds its instructions, as in V8 10 */
	bool has_plain_lengths; /* of arrays and lists, which are else small integers */
	bool counts_free_words; /* a FreeSpace does, and not bytes */
	bool notes_after_exits; /* their reasons follow deoptimisation exits, and do not precede
				   them */
	__u8 later_kinds;
	__u8 wasm_kind_bits;
	__u8 more_position_flags; /* than the one that marks a statement */
	char regexp_mark; /* in the name, if that has the flags */

	/* Instance types. */
	__u16 code_type, stream_type, shared_type, script_type, scope_type, weak_list_type;
	__u16 free_space_type, bytes_type, trusted_bytes_type, bytecode_type, interpreter_data_type;
	__u16 regexp_type; /* of the object that holds a RegExp's source and code */

	__u16 sparkplug_kind;
	__u16 stream_header;
	__u16 code_size, code_flags, code_deopt_data;
	__u16 code_positions; /* for Sparkplug, the table of its bytecodes' lengths */
	__u16 code_wrapper; /* if RegExps refer to their code through one, or 0 */
	__u16 code_specialized; /* the flag that adds ' to the tier mark, or 0 */
	__u16 code_osr; /* if the name tells of on-stack replacement, or 0 */
	__u16 script_functions; /* or 0 */
	__u16 deopt_shared_slot, deopt_literals_slot, deopt_inlining_slot;
	__u16 deopt_wrapper_shared; /* if that slot holds a wrapper, or 0 */
	__u16 safepoints_count; /* in the header of their table */
	__u16 maglev_opcodes; /* how many its translations have, or 0 if they cannot be read */
	__u16 function_shared;
	__u16 shared_scope, shared_script, shared_flags;
	__u16 bytecode_positions, bytecode_data;
	__u16 scope_flags, scope_variable_part;
	__u16 scope_module_type; /* whose variable part starts one slot later, or 0 */
	__u16 scope_position; /* or 0 if it follows the inferred name */
	__u16 regexp_source, regexp_code;
	__u16 regexp_flags; /* if the name has them, or 0 */
	__u16 page_metadata; /* if `page_heap` is an offset in that, or 0 */
	__u16 page_heap;
	__u32 regexp_page_mask, regexp_page_flags; /* which pages can hold a RegExp's data */
	__u16 relocate_delta_arg;
	__u16 code_relocations; /* or 0 if its InstructionStream has them */
	__u16 first_deopt_mode, jump_mode; /* of relocations; 0 if deoptimisations are not read */

	__u16 wasm_modules; /* the root of a std::map in the global state */
	__u16 wasm_wrappers; /* likewise, if import wrappers belong to no module, or 0 */
	__u16 module_code_map, module_new_code, module_bytes;
	__u16 wasm_size, wasm_index, wasm_flags;
};

_Static_assert(sizeof(struct v8_layout) <= JIT_PROBE_CONFIG_BYTES, "it configures the probes");

struct v8_code {
	__u64 start;
	__u32 size;
	__u32 flags;
};

/* Where a function starts in its script. */
struct v8_origin {
	__u64 script;
	__u32 script_id;
	__u32 source_length;
	__u32 position;
	__s32 line_offset;
	__s32 column_offset;
	__u32 reserved;
};

/* The strings are tagged pointers, or 0 where there is none. */
struct v8_function {
	__u64 name;
	__u64 script_name;
	__u64 source;
	struct v8_origin origin;
};

struct v8_wasm_function {
	__u64 module;
	__s32 index;
	__u32 reserved;
};

/* The values of a hit. */
struct v8_event {
	struct v8_code code;
	union {
		struct v8_origin origin;
		struct v8_wasm_function wasm;
		__u64 moved_from;
		__u64 regexp_flags;
	};
};

_Static_assert(sizeof(struct v8_event) <= JIT_MAX_VALUES * sizeof(__u64), "it fits a hit");

enum v8_blob {
	V8_BLOB_CODE,
	V8_BLOB_NAME, /* or the source of a RegExp */
	V8_BLOB_SCRIPT_NAME,
	V8_BLOB_SOURCE, /* only a short one: such scripts tend to die young */
	V8_BLOB_RANGE, /* never sent. It fails if not even the place of the code is known */
};

#define V8_MAX_NAME_CHARS 65536U
#define V8_MAX_SENT_SOURCE_CHARS 2048U
#define V8_MAX_PIECE_CHARS 2040U

/* A string's blob is a row of these, each followed by its characters. */
struct v8_piece {
	__u32 length;
	__u32 width;
};

struct v8_heap {
	const struct v8_layout *layout;
	struct v8_memory *memory; /* user space only */
	bool failed;
};

/* Up to 8 bytes of the target. A failure gives 0, and is remembered in `failed`. */
#ifdef __bpf__
#define V8_INLINE static __always_inline
V8_INLINE __u64 v8_load(struct v8_heap *heap, __u64 address, __u32 size);
#else
#define V8_INLINE static inline
__u64 v8_load(struct v8_heap *heap, __u64 address, __u32 size);
#endif

/* A pointer to an object is its address plus 1. */
V8_INLINE bool v8_is_object(__u64 word)
{
	return (word & 7) == 1 && word > 4096 && !(word >> 56);
}

V8_INLINE __u64 v8_field(struct v8_heap *heap, __u64 object, __u64 offset)
{
	return v8_load(heap, object - 1 + offset, 8);
}

V8_INLINE __u32 v8_int(struct v8_heap *heap, __u64 object, __u64 offset)
{
	return v8_load(heap, object - 1 + offset, 4);
}

/* A small integer is the upper half of its word. */
V8_INLINE __u32 v8_smi(struct v8_heap *heap, __u64 object, __u64 offset)
{
	return v8_int(heap, object, offset + 4);
}

/* The instance type, or ~0 for what is not an object. */
V8_INLINE __u32 v8_type(struct v8_heap *heap, __u64 word)
{
	__u64 map = v8_is_object(word) ? v8_field(heap, word, 0) : 0;

	return v8_is_object(map) ? v8_load(heap, map - 1 + V8_MAP_INSTANCE_TYPE, 2) : ~0U;
}

V8_INLINE __u64 v8_string_field(struct v8_heap *heap, __u64 object, __u64 offset)
{
	__u64 word = v8_field(heap, object, offset);

	return v8_type(heap, word) < V8_FIRST_NONSTRING_TYPE ? word : 0;
}

V8_INLINE __u32 v8_string_length(struct v8_heap *heap, __u64 string)
{
	return string ? v8_int(heap, string, V8_STRING_LENGTH) : 0;
}

V8_INLINE __u32 v8_array_length(struct v8_heap *heap, __u64 array)
{
	return v8_int(heap, array, V8_ARRAY_LENGTH + (heap->layout->has_plain_lengths ? 0 : 4));
}

V8_INLINE __u64 v8_stream_code(struct v8_heap *heap, __u64 stream)
{
	return heap->layout->is_code_its_stream ? stream : v8_field(heap, stream, V8_STREAM_CODE);
}

V8_INLINE void v8_read_code(struct v8_heap *heap, __u64 object, struct v8_code *code)
{
	const struct v8_layout *layout = heap->layout;

	code->start = layout->is_code_its_stream ? object - 1 + layout->stream_header
						 : v8_field(heap, object, V8_CODE_START);
	code->size = v8_int(heap, object, layout->code_size);
	code->flags = v8_int(heap, object, layout->code_flags) & ~V8_CODE_IS_OSR;
	if (layout->code_osr && v8_int(heap, object, layout->code_osr) != ~0U)
		code->flags |= V8_CODE_IS_OSR;
}

V8_INLINE void v8_read_wasm_code(struct v8_heap *heap, __u64 address, struct v8_event *event)
{
	event->code.start = v8_load(heap, address + V8_WASM_CODE_START, 8);
	event->code.size = v8_load(heap, address + heap->layout->wasm_size, 4);
	event->code.flags = v8_load(heap, address + heap->layout->wasm_flags, 1);
	event->wasm.index = (__s32)v8_load(heap, address + heap->layout->wasm_index, 4);
	event->wasm.module = v8_load(heap, address, 8);
}

/* A ScopeInfo's flags and its number of locals tell which fields it has, and where. */
V8_INLINE void v8_read_scope(struct v8_heap *heap, __u64 scope, struct v8_function *function)
{
	const struct v8_layout *layout = heap->layout;
	__u32 flags = v8_int(heap, scope, layout->scope_flags);
	__u64 locals = v8_smi(heap, scope, V8_SCOPE_LOCALS);
	__u64 at = layout->scope_variable_part;

	if (layout->scope_module_type && (flags & V8_SCOPE_TYPE_MASK) == layout->scope_module_type)
		at += 8;
	at += 8 * (locals > V8_SCOPE_MAX_INLINE_LOCALS ? 1 : locals) + 8 * locals;
	if (flags & V8_SCOPE_HAS_CLASS_VARIABLE)
		at += 8;
	function->name = 0;
	if (flags & V8_SCOPE_HAS_NAME) {
		function->name = v8_string_field(heap, scope, at);
		at += 16;
	}
	if (flags & V8_SCOPE_HAS_INFERRED_NAME) {
		if (!v8_string_length(heap, function->name))
			function->name = v8_string_field(heap, scope, at);
		at += 8;
	}
	function->origin.position = v8_smi(heap, scope, layout->scope_position ?: at);
}

/* `shared` is a SharedFunctionInfo. False if the objects are not what they should be. */
V8_INLINE bool v8_read_function(struct v8_heap *heap, __u64 shared, __u64 script,
				struct v8_function *function)
{
	const struct v8_layout *layout = heap->layout;
	__u64 scope = v8_field(heap, shared, layout->shared_scope);
	struct v8_origin *origin = &function->origin;

	if (v8_type(heap, shared) != layout->shared_type ||
	    v8_type(heap, scope) != layout->scope_type ||
	    v8_type(heap, script) != layout->script_type)
		return false;
	v8_read_scope(heap, scope, function);
	function->script_name = v8_string_field(heap, script, V8_SCRIPT_NAME);
	function->source = v8_string_field(heap, script, V8_SCRIPT_SOURCE);
	origin->script = script;
	origin->script_id = v8_smi(heap, script, V8_SCRIPT_ID);
	origin->source_length = v8_string_length(heap, function->source);
	origin->line_offset = (__s32)v8_smi(heap, script, V8_SCRIPT_LINE_OFFSET);
	origin->column_offset = (__s32)v8_smi(heap, script, V8_SCRIPT_COLUMN_OFFSET);
	return !heap->failed;
}

/*
 * A string is a tree of other strings. The cursor descends from the root again for each piece,
 * which needs no stack.
 */
struct v8_cursor {
	__u64 root;
	__u64 node;
	__u64 chars; /* of `piece` */
	__u32 length; /* how much of the root is wanted */
	__u32 done;
	__u32 offset; /* in `node`, of the next character */
	__u32 count; /* how many of the next characters can lie in `node` */
	struct v8_piece piece;
};

enum v8_step {
	V8_STEP_DOWN,
	V8_STEP_PIECE,
	V8_STEP_END,
	V8_STEP_FAILED,
};

V8_INLINE void v8_cursor_seek(struct v8_cursor *cursor, __u32 done)
{
	cursor->node = cursor->root;
	cursor->offset = cursor->done = done;
	cursor->count = cursor->length - done;
}

V8_INLINE void v8_cursor_start(struct v8_heap *heap, struct v8_cursor *cursor, __u64 string,
			       __u32 limit)
{
	__u32 length = v8_string_length(heap, string);

	cursor->root = string;
	cursor->length = length < limit ? length : limit;
	v8_cursor_seek(cursor, 0);
}

V8_INLINE void v8_cursor_enter_cons(struct v8_heap *heap, struct v8_cursor *cursor)
{
	__u64 first = v8_field(heap, cursor->node, V8_STRING_FIRST);
	__u32 length = v8_string_length(heap, first);

	if (cursor->offset >= length) {
		cursor->offset -= length;
		cursor->node = v8_field(heap, cursor->node, V8_STRING_SECOND);
		return;
	}
	if (cursor->count > length - cursor->offset)
		cursor->count = length - cursor->offset;
	cursor->node = first;
}

V8_INLINE enum v8_step v8_cursor_step(struct v8_heap *heap, struct v8_cursor *cursor)
{
	__u32 type, shape;

	if (cursor->done >= cursor->length)
		return heap->failed ? V8_STEP_FAILED : V8_STEP_END;
	type = v8_type(heap, cursor->node);
	shape = type & V8_STRING_SHAPE_MASK;
	if (heap->failed || type >= V8_FIRST_NONSTRING_TYPE)
		return V8_STEP_FAILED;
	if (shape == V8_CONS) {
		v8_cursor_enter_cons(heap, cursor);
		return V8_STEP_DOWN;
	}
	if (shape == V8_SLICED || shape == V8_THIN) {
		if (shape == V8_SLICED)
			cursor->offset += v8_smi(heap, cursor->node, V8_STRING_OFFSET);
		cursor->node = v8_field(heap, cursor->node, V8_STRING_FIRST);
		return V8_STEP_DOWN;
	}
	if (shape == V8_SEQUENTIAL)
		cursor->chars = cursor->node - 1 + V8_STRING_CHARS;
	else if (shape == V8_EXTERNAL && !(type & V8_STRING_UNCACHED))
		cursor->chars = v8_field(heap, cursor->node, V8_STRING_EXTERNAL_CHARS);
	else
		return V8_STEP_FAILED;
	cursor->piece.width = type & V8_STRING_ONE_BYTE ? 1 : 2;
	cursor->piece.length =
		cursor->count < V8_MAX_PIECE_CHARS ? cursor->count : V8_MAX_PIECE_CHARS;
	cursor->chars += (__u64)cursor->offset * cursor->piece.width;
	v8_cursor_seek(cursor, cursor->done + cursor->piece.length);
	return V8_STEP_PIECE;
}

#endif
