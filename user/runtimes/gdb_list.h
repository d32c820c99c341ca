/* SPDX-License-Identifier: BSD-2-Clause */
/* The GDB JIT interface's probe and list, for every runtime that puts symfiles there. */
#ifndef JITSNOOP_GDB_LIST_H
#define JITSNOOP_GDB_LIST_H

#include "gdb_jit.h"
#include "jitsnoop/plugin.h"

#define GDB_FUNCTION "__jit_debug_register_code"
#define GDB_DESCRIPTOR "__jit_debug_descriptor"

const void *gdb_list__object(size_t *size);
int gdb_list__configure(struct jit_binary *binary, uint64_t *address, void *config);

/* Its hits are laid out in gdb_jit.h. */
#define GDB_PROBE                                                                              \
	{                                                                                      \
		.symbol = GDB_FUNCTION, .object = gdb_list__object, .program = "gdb_register", \
		.configure = gdb_list__configure                                               \
	}

typedef void (*gdb_symfile_fn)(struct jit *jit, const void *symfile, size_t size);

/* Calls `fn` with a copy of each symfile, oldest first. -EAGAIN until the list can be read. */
int gdb_list__walk(struct jit *jit, uint64_t descriptor_address, gdb_symfile_fn fn);

#endif
