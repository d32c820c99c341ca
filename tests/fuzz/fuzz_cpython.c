// SPDX-License-Identifier: BSD-2-Clause
/* CPython's table of offsets, its executors, and its trampolines with their perf map. */
#include "fake_target.h"

extern const struct jit_runtime cpython_runtime;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	fake_target__run(&cpython_runtime, data, size);
	return 0;
}
