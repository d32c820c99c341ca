// SPDX-License-Identifier: BSD-2-Clause
/* LuaJIT's VMs, areas and traces, and the search of the heap for them. */
#include "fake_target.h"

extern const struct jit_runtime luajit_runtime;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	fake_target__run(&luajit_runtime, data, size);
	return 0;
}
