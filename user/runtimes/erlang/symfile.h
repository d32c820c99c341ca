/* SPDX-License-Identifier: BSD-2-Clause */
/* The private symfile that Erlang's JIT puts on the GDB JIT list: OTP 25 to 29. */
#ifndef JITSNOOP_ERLANG_SYMFILE_H
#define JITSNOOP_ERLANG_SYMFILE_H

#include "jitsnoop/plugin.h"

typedef void (*erlang_function_fn)(void *context, const struct jit_code *function);

/*
 * Checks all of a symfile, and gives the memory of its module. -ENOENT for the entry that
 * describes the emulator, and -EBADMSG for anything else that is not a module.
 */
int erlang_symfile__check(const void *symfile, size_t size, struct jit_symbol *module);
/* Does nothing unless the symfile passes that check. */
void erlang_symfile__each_function(const void *symfile, size_t size, erlang_function_fn fn,
				   void *context);

#endif
