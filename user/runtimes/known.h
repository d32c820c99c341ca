/* SPDX-License-Identifier: BSD-2-Clause */
/* Most of what a repeated walk finds is known, and is not worth reading again. */
#ifndef JITSNOOP_KNOWN_H
#define JITSNOOP_KNOWN_H

#include <string.h>

#include "jitsnoop/plugin.h"

/* The name of the live function with exactly this range, or NULL. */
static inline const char *function__known_name(struct jit *jit, uint64_t start, uint64_t size)
{
	struct jit_symbol range;
	const char *name = jit_lookup(jit, start, &range);

	return name && range.address == start && range.size == size ? name : NULL;
}

static inline bool function__is_known(struct jit *jit, const struct jit_code *code)
{
	const char *name = function__known_name(jit, code->start, code->size);

	return name && !strcmp(name, code->name);
}

#endif
