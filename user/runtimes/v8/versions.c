// SPDX-License-Identifier: BSD-2-Clause
/* The values that V8 does not publish for debuggers, or not in every version. */
#include "runtimes/v8/layout.h"

#define FROM_V8_13                                                             \
	.code_deopt_data = 8, .code_positions = 16, .safepoints_count = 4,     \
	.bytecode_positions = 24, .scope_flags = 8, .scope_variable_part = 48, \
	.scope_position = 32, .page_metadata = 8, .page_heap = 64
#define FROM_NODE_24                                                                     \
	FROM_V8_13, .maglev_opcodes = 45, .scope_module_type = 5, .regexp_code = 56,     \
		    .regexp_flags = 24, .relocate_delta_arg = 3, .first_deopt_mode = 17, \
		    .jump_mode = 22, .wasm_modules = 0x30, .wasm_size = 0x20, .wasm_index = 0x38

static const struct v8_layout known_layouts[] = {
	{
		/* Node 18 */
		.major = 10,
		.minor = 2,
		.code_size = 40,
		.code_flags = 48,
		.code_deopt_data = 16,
		.code_positions = 24,
		.bytecode_positions = 32,
		.shared_script = 32,
		.scope_flags = 12,
		.scope_variable_part = 32,
		.regexp_source = 24,
		.regexp_code = 40,
		.page_heap = 16,
		.relocate_delta_arg = 2,
		.wasm_modules = 0x58,
		.module_code_map = 0x1b0,
		.module_new_code = 0x1d0,
		.module_bytes = 0x138,
		.wasm_size = 0x20,
		.wasm_index = 0x30,
		.wasm_flags = 0x10,
		.wasm_kind_bits = 2,
		.is_code_its_stream = true,
		.stream_header = 96, /* and padding, up to the alignment of code */
		.deopt_shared_slot = 6,
		.deopt_literals_slot = 2,
		.deopt_inlining_slot = 7,
	},
	{
		/* Node 20 */
		.major = 11,
		.minor = 3,
		.code_size = 56,
		.code_flags = 48,
		.code_deopt_data = 16,
		.code_positions = 24,
		.bytecode_positions = 32,
		.shared_script = 32,
		.scope_flags = 12,
		.scope_variable_part = 32,
		.regexp_source = 24,
		.regexp_code = 40,
		.page_heap = 16,
		.relocate_delta_arg = 2,
		.code_relocations = 8,
		.first_deopt_mode = 14,
		.jump_mode = 20,
		.wasm_modules = 0x50,
		.module_code_map = 0x140,
		.module_new_code = 0x160,
		.module_bytes = 0xc8,
		.wasm_size = 0x18,
		.wasm_index = 0x2c,
		.wasm_flags = 0x50,
		.wasm_kind_bits = 2,
	},
	{
		/* Node 22 */
		.major = 12,
		.minor = 4,
		.code_deopt_data = 8,
		.code_positions = 16,
		.code_wrapper = 24,
		.maglev_opcodes = 40,
		.bytecode_positions = 24,
		.scope_flags = 12,
		.scope_variable_part = 32,
		.scope_module_type = 3,
		.regexp_source = 24,
		.regexp_code = 40,
		.page_heap = 24,
		.relocate_delta_arg = 3,
		.first_deopt_mode = 15,
		.jump_mode = 20,
		.wasm_modules = 0x50,
		.module_code_map = 0x198,
		.module_new_code = 0x1b8,
		.module_bytes = 0xc8,
		.wasm_size = 0x18,
		.wasm_index = 0x2c,
		.wasm_flags = 0x50,
		.wasm_kind_bits = 2,
	},
	{
		/* Node 24 */
		FROM_NODE_24,
		.major = 13,
		.minor = 6,
		.free_space_type = 268,
		.code_specialized = 0x20,
		.regexp_page_mask = 0x480000, /* trusted, and not released */
		.regexp_page_flags = 0x400000,
		.wasm_wrappers = 0xb0,
		.module_code_map = 0x148,
		.module_new_code = 0x168,
		.module_bytes = 0xf0,
		.wasm_flags = 0x60,
		.regexp_mark = '>',
		.wasm_kind_bits = 2,
	},
	{
		/* Node 25 */
		FROM_NODE_24,
		.major = 14,
		.minor = 1,
		.free_space_type = 271,
		.code_specialized = 0x20,
		.wasm_wrappers = 0xb0,
		.module_code_map = 0x148,
		.module_new_code = 0x168,
		.module_bytes = 0xf0,
		.wasm_flags = 0x64,
		.regexp_mark = '>',
		.wasm_kind_bits = 3,
		.counts_free_words = true,
		.more_position_flags = 1,
	},
	{
		/* Node 26 */
		FROM_NODE_24,
		.major = 14,
		.minor = 6,
		.free_space_type = 273,
		.code_specialized = 0x40,
		.wasm_wrappers = 0x148,
		.module_code_map = 0x140,
		.module_new_code = 0x160,
		.module_bytes = 0xe8,
		.wasm_flags = 0x78,
		.regexp_mark = '<',
		.wasm_kind_bits = 3,
		.counts_free_words = true,
		.more_position_flags = 1,
		.later_kinds = 1,
		.notes_after_exits = true,
		.code_osr = 68,
	},
	{
		/* Deno 2.8 */
		FROM_V8_13,
		.major = 14,
		.minor = 9,
		.free_space_type = 265,
		.code_specialized = 0x40,
		.scope_module_type = 6,
		.regexp_code = 80,
		.regexp_flags = 32,
		.regexp_mark = '<',
		.counts_free_words = true,
		.more_position_flags = 1,
		.later_kinds = 1,
		.code_osr = 68,
		.is_unpublished = true,
		.has_plain_lengths = true,
		.script_functions = 96,
		.code_type = 186,
		.stream_type = 192,
		.shared_type = 278,
		.script_type = 167,
		.scope_type = 276,
		.weak_list_type = 289,
		.bytes_type = 196,
		.trusted_bytes_type = 196,
		.bytecode_type = 185,
		.interpreter_data_type = 187,
		.regexp_type = 181,
		.sparkplug_kind = 11,
		.stream_header = 32,
		.code_size = 56,
		.code_flags = 52,
		.deopt_shared_slot = 7,
		.deopt_literals_slot = 3,
		.deopt_inlining_slot = 8,
		.deopt_wrapper_shared = 8,
		.shared_scope = 24,
		.shared_script = 40,
		.shared_flags = 56,
		.function_shared = 32,
		.bytecode_data = 64,
		.regexp_source = 16,
	},
};

const struct v8_layout *v8_layout__find(uint16_t major, uint16_t minor, bool is_unpublished)
{
	for (size_t i = 0; i < ARRAY_SIZE(known_layouts); i++) {
		const struct v8_layout *known = &known_layouts[i];

		if (known->major == major && known->minor == minor &&
		    known->is_unpublished == is_unpublished)
			return known;
	}
	return NULL;
}
