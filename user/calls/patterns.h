/* SPDX-License-Identifier: BSD-2-Clause */
/* Choosing functions by name. */
#ifndef JITSNOOP_CALLS_PATTERNS_H
#define JITSNOOP_CALLS_PATTERNS_H

#include "base/util.h"

typedef VEC(const char *) patterns_t;

/*
 * If a glob matches the symbol, or its C++ name with or without the parameters, gives a copy of
 * the name to show for it. Otherwise NULL.
 */
char *patterns__match(const patterns_t *patterns, const char *symbol);

#endif
