// SPDX-License-Identifier: BSD-2-Clause
/* PHP's array of traces, their exits, and its calls. */
#include <assert.h>

#include "fake_target.h"

extern const struct jit_runtime php_runtime;
extern const struct jit_frames php_frames;

const struct jit_frames *const fake_target__frames = &php_frames;

void fake_target__check(const struct jit_code *code)
{
	assert(strlen(code->name) && !code->cfi == !code->cfi_size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	fake_target__run(&php_runtime, data, size);
	return 0;
}
