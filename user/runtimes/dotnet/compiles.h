/* SPDX-License-Identifier: BSD-2-Clause */
/* The calls of the compiler whose code no walk has seen yet. */
#ifndef JITSNOOP_DOTNET_COMPILES_H
#define JITSNOOP_DOTNET_COMPILES_H

#include "base/util.h"

/* All zeros is an empty one. In each function, `dynamic_name` is NULL for an ordinary method. */
struct clr_compiles {
	struct clr_compile *by_method; /* oldest first */
	size_t nr_dynamic;
};

/* An ordinary method that is noted keeps its time, unless that is before `stale_ns`. */
void clr_compiles__note(struct clr_compiles *compiles, uint64_t method, const char *dynamic_name,
			uint64_t time_ns, uint64_t stale_ns);
/* Removes the method's call, and gives its time, or 0 if there is none. */
uint64_t clr_compiles__take(struct clr_compiles *compiles, uint64_t method,
			    const char *dynamic_name);
void clr_compiles__forget(struct clr_compiles *compiles, uint64_t before_ns);

#endif
