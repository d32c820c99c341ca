/* SPDX-License-Identifier: BSD-2-Clause */
/* The function names in a WebAssembly module's "name" section. */
#ifndef JITSNOOP_WASM_NAMES_H
#define JITSNOOP_WASM_NAMES_H

#include "base/util.h"

/* Reads the module's bytes at that offset, or returns an error. */
typedef int (*wasm_read_fn)(void *context, uint64_t offset, void *buffer, size_t size);

/* Fills an empty `table`. As to V8, names that are missing or malformed are no error. */
int wasm_names__read(bytes_t *table, uint64_t module_size, wasm_read_fn read_fn, void *context);
/* A copy of the name, or NULL. */
char *wasm_names__find(const bytes_t *table, uint32_t index);

#endif
