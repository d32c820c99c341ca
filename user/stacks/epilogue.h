/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Unwind rules for compiled C that has neither tables nor a frame pointer, as musl is built. The
 * way from an instruction to the function's return shows what is still on the stack.
 */
#ifndef JITSNOOP_EPILOGUE_H
#define JITSNOOP_EPILOGUE_H

#include "formats/cfi.h"

/*
 * The rule before the instruction at that link-time address; `follows_call` says that it is a
 * return address. NULL if no way leads to a return. Then it sets `is_endless`, to true for
 * a call in a function that never returns.
 */
struct cfi_rule *epilogue__find_rule(struct jit_binary *binary, uint64_t address, bool follows_call,
				     bool *is_endless);

#endif
