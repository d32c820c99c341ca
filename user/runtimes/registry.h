/* SPDX-License-Identifier: BSD-2-Clause */
#ifndef JITSNOOP_REGISTRY_H
#define JITSNOOP_REGISTRY_H

#include "base/util.h"
#include "jitsnoop/plugin.h"

typedef VEC(const struct jit_runtime *) runtimes_t;

void runtimes__add_built_in(runtimes_t *runtimes);

#endif
