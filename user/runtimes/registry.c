// SPDX-License-Identifier: BSD-2-Clause
#include "runtimes/registry.h"

#define RUNTIME(name) extern const struct jit_runtime name##_runtime;
#include "runtimes/registry.def"
#undef RUNTIME

void runtimes__add_built_in(runtimes_t *runtimes)
{
#define RUNTIME(name) *vec_add(runtimes) = &name##_runtime;
#include "runtimes/registry.def"
#undef RUNTIME
}
