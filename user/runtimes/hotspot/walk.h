/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds the code that a JVM has, by reading its code cache. */
#ifndef JITSNOOP_HOTSPOT_WALK_H
#define JITSNOOP_HOTSPOT_WALK_H

#include "runtimes/hotspot/layout.h"

struct walked_method {
	uint64_t address;
	uint64_t id;
};

/* The compiled methods that the last walk named, so that the next need not read them again. */
typedef VEC(struct walked_method) walked_methods_t;

/* Everything. */
int walk__code_cache(struct jit *jit, const struct layout *layout, walked_methods_t *known);
/* All but compiled methods: the JVM makes its stubs in ways that no probe sees. */
int walk__stubs(struct jit *jit, const struct layout *layout);

#endif
