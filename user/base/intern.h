/* SPDX-License-Identifier: BSD-2-Clause */
/* A pool that keeps one copy of each string, so that equal strings are equal pointers. */
#ifndef JITSNOOP_INTERN_H
#define JITSNOOP_INTERN_H

#include <stddef.h>

/* All zeros is an empty one. */
struct string_pool {
	struct pooled_string *strings;
	size_t bytes;
};

/* The copy lasts as long as the pool. */
const char *string_pool__add(struct string_pool *pool, const char *text);
void string_pool__free(struct string_pool *pool);

#endif
