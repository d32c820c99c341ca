// SPDX-License-Identifier: BSD-2-Clause
/* CoreCLR's descriptor, code heaps, precompiled images, stubs and names. */
#include "fake_target.h"

extern const struct jit_runtime dotnet_runtime;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	fake_target__run(&dotnet_runtime, data, size);
	return 0;
}
