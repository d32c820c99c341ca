// SPDX-License-Identifier: BSD-2-Clause
/* CPython's table of offsets, its frames, its executors, and its trampolines with their map. */
#include "fake_target.h"

extern const struct jit_runtime cpython_runtime;
extern const struct jit_frames cpython_frames;

const struct jit_frames *const fake_target__frames = &cpython_frames;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	fake_target__run(&cpython_runtime, data, size);
	return 0;
}
