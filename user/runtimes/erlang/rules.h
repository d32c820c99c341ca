/* SPDX-License-Identifier: BSD-2-Clause */
/* Unwind rules for Erlang's JIT code, which runs on the stack of an Erlang process. */
#ifndef JITSNOOP_ERLANG_RULES_H
#define JITSNOOP_ERLANG_RULES_H

#include "arch/arch.h"
#include "jitsnoop/plugin.h"

/* Appends the call frame instructions of a function that lies in the module, if it can have any. */
void erlang__put_rules(bytes_t *cfi, const struct code_cursor *module,
		       const struct jit_code *function);

#endif
