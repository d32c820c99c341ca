/* SPDX-License-Identifier: BSD-2-Clause */
/* The ELF object that a JIT has compiled, copied out of the target. */
#ifndef JITSNOOP_JIT_OBJECT_H
#define JITSNOOP_JIT_OBJECT_H

#include "jitsnoop/plugin.h"

typedef void (*jit_object_fn)(void *context, struct jit_code *function);

/*
 * Calls `fn` with the start, size and name of each function. Section headers must hold the load
 * addresses. -ENOEXEC if the image is not ELF at all, -EBADMSG if it is corrupt.
 */
int jit_object__each_function(const void *image, size_t size, jit_object_fn fn, void *context);

#endif
