/* SPDX-License-Identifier: BSD-2-Clause */
/* The functions in a JIT's object file. */
#ifndef JITSNOOP_OBJECT_FUNCTIONS_H
#define JITSNOOP_OBJECT_FUNCTIONS_H

#include "formats/jit_object.h"

typedef void (*jit_object_fn)(void *context, struct jit_code *function);

/* Calls `fn` with each function, its lines, inlined calls and CFI. Of aliases, the last counts. */
void jit_object__report(const struct jit_object *object, jit_object_fn fn, void *context);

/* Opens, reports and closes an object whose section headers hold the load addresses. */
int jit_object__each_function(const void *image, size_t size, jit_object_fn fn, void *context);
/* The same, with only the start, size and name. */
int jit_object__each_range(const void *image, size_t size, jit_object_fn fn, void *context);

#endif
