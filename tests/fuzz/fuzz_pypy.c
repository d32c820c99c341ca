// SPDX-License-Identifier: BSD-2-Clause
/* PyPy's list of loops, and the search for their code objects. */
#include <assert.h>

#include "fake_target.h"

extern const struct jit_runtime pypy_runtime;

void fake_target__check(const struct jit_code *code)
{
	assert(strlen(code->name) && !code->cfi == !code->cfi_size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	fake_target__run(&pypy_runtime, data, size);
	return 0;
}
