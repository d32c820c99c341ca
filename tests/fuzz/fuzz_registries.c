// SPDX-License-Identifier: BSD-2-Clause
/* The lists that JITs register objects in: GDB's, Julia's, libgcc's, and ORC's symbols. */
#include "fake_target.h"

extern const struct jit_runtime gdb_runtime, erlang_runtime, julia_runtime, llvm_runtime;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	fake_target__run(&gdb_runtime, data, size);
	fake_target__run(&erlang_runtime, data, size);
	fake_target__run(&julia_runtime, data, size);
	fake_target__run(&llvm_runtime, data, size);
	return 0;
}
