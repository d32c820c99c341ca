/* SPDX-License-Identifier: BSD-2-Clause */
#ifndef JITSNOOP_REGISTRY_H
#define JITSNOOP_REGISTRY_H

#include "base/util.h"
#include "jitsnoop/frames.h"

typedef VEC(const struct jit_runtime *) runtimes_t;

/* `frames` may be NULL. */
void runtimes__add(runtimes_t *runtimes, const struct jit_runtime *runtime,
		   const struct jit_frames *frames);
void runtimes__add_built_in(runtimes_t *runtimes);
/* Never NULL: a runtime that gives no source frames has no callbacks in it. */
const struct jit_frames *runtime__frames(const struct jit_runtime *runtime);

#endif
