// SPDX-License-Identifier: BSD-2-Clause
/* V8's walkers, of the JavaScript heap and of WebAssembly's modules, and its decoder of hits. */
#include "fake_target.h"
#include "runtimes/v8/v8.h"

extern const struct jit_runtime v8_runtime;

/* clang-format off */
static const struct v8_layout layout = {
	.code_type = 200, .stream_type = 201, .shared_type = 202, .script_type = 203,
	.scope_type = 204, .weak_list_type = 205, .regexp_type = 206, .free_space_type = 207,
	.sparkplug_kind = 10, .stream_header = 32, .code_size = 56, .code_flags = 52,
	.code_deopt_data = 8, .deopt_shared_slot = 1, .shared_scope = 16, .shared_script = 24,
	.scope_flags = 8, .scope_variable_part = 32, .scope_module_type = 5,
	.regexp_source = 16, .regexp_flags = 24, .regexp_code = 32, .page_heap = 16,
	.wasm_modules = 8, .module_code_map = 0, .module_new_code = 32, .module_bytes = 48,
	.wasm_size = 16, .wasm_index = 20, .wasm_flags = 24,
};
/* clang-format on */

void fake_target__check(const struct jit_code *code)
{
	__cleanup_free char *name = xstrdup(code->name);

	v8__stable_name(name);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct v8 v8 = { .layout = layout, .walking = true };
	struct jit jit = { .state = &v8 };

	if (!size)
		return 0;
	free(v8_string__parse_text(&(struct jit_blob){ .size = size, .data = data }));
	fake_target__open(data, size);
	v8.jit = &jit;
	v8.wasm_state = jit_module_address(&fake_module, "wasm_state");
	v8__walk_heaps(&v8);
	v8__walk_wasm(&v8);
	v8.walking = false;
	fake_target__play_hits(&v8_runtime, &jit);
	v8_cache__clear(&v8.cache);
	fake_target__close();
	return 0;
}
