// SPDX-License-Identifier: BSD-2-Clause
/* A JVM's tables of offsets, its code cache with names, lines and frames, and its hits. */
#include <assert.h>

#include "fake_target.h"

extern const struct jit_runtime hotspot_runtime;
extern const struct jit_frames hotspot_frames;

const struct jit_frames *const fake_target__frames = &hotspot_frames;

void fake_target__check(const struct jit_code *code)
{
	assert(strlen(code->name));
	assert(!code->cfi == !code->cfi_size);
	for (size_t i = 0; i < code->nr_lines; i++) {
		assert(code->lines[i].offset < code->size && strlen(code->lines[i].file));
		assert(!i || code->lines[i].offset > code->lines[i - 1].offset);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	fake_target__run(&hotspot_runtime, data, size);
	return 0;
}
