// SPDX-License-Identifier: BSD-2-Clause
/* A JVM's tables of offsets, and its code cache with names, lines and frames. */
#include <assert.h>

#include "fake_target.h"
#include "runtimes/hotspot/heap.h"
#include "runtimes/hotspot/walk.h"

void fake_target__check(const struct jit_code *code)
{
	assert(strlen(code->name));
	assert(!code->cfi == !code->cfi_size);
	for (size_t i = 0; i < code->nr_lines; i++) {
		assert(code->lines[i].offset < code->size && strlen(code->lines[i].file));
		assert(!i || code->lines[i].offset > code->lines[i - 1].offset);
	}
}

static void walk(void)
{
	__cleanup_vec walked_methods_t known = {};
	__cleanup_reader struct reader reader = {};
	struct code_cache cache;
	struct layout layout;
	const char *lack;
	struct blob blob;

	if (layout__read(&layout, NULL, &fake_module, &lack))
		return;
	walk__code_cache(NULL, &layout, &known);
	walk__stubs(NULL, &layout);
	if (!code_cache__read(&cache, &layout, &reader))
		heap__find_blob(cache.heaps, &layout, NULL, cache.heaps->end - 1, &blob);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	fake_target__open(data, size);
	walk();
	fake_target__close();
	return 0;
}
