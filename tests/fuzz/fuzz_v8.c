// SPDX-License-Identifier: BSD-2-Clause
/* V8's walkers, with the input as all of a target's memory. This file stands in for the core. */
#include <sys/mman.h>

#include "runtimes/v8/v8.h"

/* seeds_v8.py has these too. */
#define BASE 0x40000ULL
#define WASM_STATE (BASE + 32)
#define MAX_READS 20000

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

static bytes_t memory;
static size_t reads;

/* As in the core, a walk that goes on for too long has its reads refused. */
int jit_read(struct jit *jit, uint64_t address, void *buffer, size_t size)
{
	if (++reads > MAX_READS)
		return -ETIME;
	if (address - BASE >= memory.count || size > memory.count - (address - BASE))
		return -EFAULT;
	memcpy(buffer, memory.items + (address - BASE), size);
	return 0;
}

int jit_each_mapping(struct jit *jit, jit_mapping_fn fn, void *context)
{
	struct jit_mapping data = { BASE, BASE + memory.count, .prot = PROT_READ | PROT_WRITE,
				    .path = "" };
	struct jit_mapping code = data;

	code.prot |= PROT_EXEC;
	return fn(context, &code) ?: fn(context, &data);
}

int jit_pages_in_use(struct jit *jit, uint64_t start, size_t nr_pages, bool *in_use)
{
	memset(in_use, true, nr_pages);
	return 0;
}

const char *jit_lookup(struct jit *jit, uint64_t address, struct jit_symbol *range)
{
	return NULL;
}

int jit_load(struct jit *jit, const struct jit_code *code)
{
	__cleanup_free char *name = xstrdup(code->name);

	v8__stable_name(name);
	return puts(name);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct v8 v8 = { .layout = layout, .wasm_state = WASM_STATE, .walking = true };

	if (!size)
		return 0;
	free(v8_string__parse_text(&(struct jit_blob){ .size = size, .data = data }));
	bytes__append(&memory, data, size);
	bytes__align(&memory, PAGE_BYTES);
	reads = 0;
	v8__walk_heaps(&v8);
	v8__walk_wasm(&v8);
	v8_cache__clear(&v8.cache);
	vec_free(&memory);
	return 0;
}
