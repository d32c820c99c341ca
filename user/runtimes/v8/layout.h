/* SPDX-License-Identifier: BSD-2-Clause */
/* Which V8 a binary holds, and how that one lays out its objects. */
#ifndef JITSNOOP_V8_LAYOUT_H
#define JITSNOOP_V8_LAYOUT_H

#include "base/util.h"
#include "jitsnoop/plugin.h"
#include "v8_heap.h"

/*
 * -ENOTSUP for an unknown version, and -EPROTO for a build that does not publish what its version
 * should, such as one with compressed pointers. `major` and `minor` are set even then, or are 0.
 */
int v8_layout__read(struct jit_binary *binary, struct v8_layout *layout);
/* Is it Deno, or another program with its build of V8, which has no symbols? */
bool v8_layout__is_denos(struct jit_binary *binary);
/* What is known of a version without asking its binary, or NULL. */
const struct v8_layout *v8_layout__find(uint16_t major, uint16_t minor, bool is_unpublished);
/* V8's own tables about its bytecodes and its translations. A stripped binary may lack them. */
void v8_layout__read_opcodes(struct jit_binary *binary, const struct v8_layout *layout,
			     bytes_t *bytecode_sizes, bytes_t *operand_counts);
/* The address of the pointer to WebAssembly's global state, or 0. */
uint64_t v8_layout__wasm_state(const struct jit_module *module);

#endif
