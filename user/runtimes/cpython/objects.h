/* SPDX-License-Identifier: BSD-2-Clause */
/* Reads pointers and strings of CPython's, and spells a function's name. */
#ifndef JITSNOOP_CPYTHON_OBJECTS_H
#define JITSNOOP_CPYTHON_OBJECTS_H

#include "runtimes/cpython/version.h"

#define NAME_PREFIX "py::"
#define OBJECT_TYPE 8
#define OBJECT_SIZE 16

/* 0 if it cannot be read. */
uint64_t python__pointer(struct jit *jit, uint64_t address);
/* A str as UTF-8, or NULL. */
char *python__string(struct jit *jit, const struct python_offsets *offsets, uint64_t address);
/* As Python's own perf map spells a function. NULL if a part is. */
char *python__spell(const char *qualified_name, const char *file);

#endif
