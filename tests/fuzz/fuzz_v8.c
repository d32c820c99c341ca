// SPDX-License-Identifier: BSD-2-Clause
/* V8's walkers, its decoder of hits, and its readers of lines and of interpreted frames. */
#include "fake_target.h"
#include "formats/inlining.h"
#include "runtimes/v8/layout.h"
#include "runtimes/v8/v8.h"

extern const struct jit_runtime v8_runtime;
extern const struct jit_frames v8_frames;

/* clang-format off */
static const struct v8_layout layout = {
	.code_type = 200, .stream_type = 201, .shared_type = 202, .script_type = 203,
	.scope_type = 204, .weak_list_type = 205, .regexp_type = 206, .free_space_type = 207,
	.sparkplug_kind = 10, .stream_header = 32, .code_size = 56, .code_flags = 52,
	.code_deopt_data = 8, .deopt_shared_slot = 1, .shared_scope = 16, .shared_script = 24,
	.bytes_type = 209, .trusted_bytes_type = 209, .bytecode_type = 210,
	.interpreter_data_type = 211, .code_positions = 16, .deopt_literals_slot = 2,
	.deopt_inlining_slot = 3, .safepoints_count = 4, .maglev_opcodes = 8, .function_shared = 24,
	.shared_flags = 32, .bytecode_positions = 16, .bytecode_data = 24,
	.scope_flags = 8, .scope_variable_part = 32, .scope_module_type = 5,
	.regexp_source = 16, .regexp_flags = 24, .regexp_code = 32, .page_heap = 16,
	.wasm_modules = 8, .module_code_map = 0, .module_new_code = 32, .module_bytes = 48,
	.first_deopt_mode = 15, .jump_mode = 20, .wasm_kind_bits = 2, .regexp_mark = '>',
	.wasm_size = 16, .wasm_index = 20, .wasm_flags = 24,
};
/* clang-format on */

void fake_target__check(const struct jit_code *code)
{
	__cleanup_free char *name = xstrdup(code->name);

	v8__stable_name(name);
	for (size_t i = 1; i < code->nr_lines; i++) {
		if (code->lines[i].line)
			printf("%s at %u: line %u\n", name, code->lines[i].offset,
			       code->lines[i].line);
	}
	for (size_t i = 0; code->inlining && i < code->inlining->nr_scopes; i++) {
		if (code->inlining->scopes[i].caller)
			printf("%s inlined\n",
			       inlining__text(code->inlining, code->inlining->scopes[i].name));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct v8 v8 = { .binary = fake_module.binary, .layout = layout, .walking = true };
	struct jit jit = { .state = &v8, .probed = true, .last_walk_ns = 1 };

	if (!size)
		return 0;
	free(v8_string__parse_text(&(struct jit_blob){ .size = size, .data = data }));
	fake_target__open(data, size);
	v8.jit = &jit;
	v8.wasm_state = jit_module_address(&fake_module, "wasm_state");
	jit_binary_symbol(fake_module.binary, "reasons", &v8.deopt_reasons);
	v8_layout__read_opcodes(fake_module.binary, &layout, &v8.bytecode_sizes,
				&v8.operand_counts);
	v8__walk_heaps(&v8);
	v8__walk_wasm(&v8);
	v8.walking = false;
	fake_target__play_hits(&v8_runtime, &jit);
	v8_retries__run(&v8, v8__report_again);
	fake_target__read_frames(&v8_frames, &jit);
	v8_retries__free(&v8);
	vec_free(&v8.bytecode_sizes);
	vec_free(&v8.operand_counts);
	v8_cache__clear(&v8.cache);
	fake_target__close();
	return 0;
}
