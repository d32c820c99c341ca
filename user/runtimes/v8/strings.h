/* SPDX-License-Identifier: BSD-2-Clause */
/* JavaScript's strings. */
#ifndef JITSNOOP_V8_STRINGS_H
#define JITSNOOP_V8_STRINGS_H

#include "runtimes/v8/memory.h"

typedef void (*v8_chars_fn)(void *context, const uint16_t *chars, size_t count);

/* These give a string's UTF-16 code units, from the target or from a probe's blob. */
int v8_string__read(struct v8_heap *heap, uint64_t string, uint32_t limit, v8_chars_fn fn,
		    void *context);
int v8_string__parse(const struct jit_blob *blob, v8_chars_fn fn, void *context);
/* Likewise as UTF-8, or NULL. No string at all gives "". */
char *v8_string__read_text(struct v8_heap *heap, uint64_t string);
char *v8_string__parse_text(const struct jit_blob *blob);

#endif
