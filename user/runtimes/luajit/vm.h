/* SPDX-License-Identifier: BSD-2-Clause */
/* One LuaJIT 2.1 virtual machine with 64-bit references (GC64), as it lies in a target. */
#ifndef JITSNOOP_LUAJIT_VM_H
#define JITSNOOP_LUAJIT_VM_H

#include "base/util.h"
#include "jitsnoop/plugin.h"

/* In a lua_State: the pointer to its global state. */
#define LUA_STATE_GLOBAL 16
/* How much of a lua_State vm__global_of() looks at. */
#define LUA_STATE_HEAD_BYTES 24

/* The global state and the compiler's are one block. Their offsets differ with each build. */
struct vm {
	uint64_t global;
	uint32_t traces_word; /* where the block has the trace array, or 0 if not yet known */
	uint32_t area_word; /* likewise for the current code area */
};

/* A piece of memory that a VM puts machine code in. */
typedef VEC(struct jit_symbol) areas_t;

/* If the bytes at `address` are a VM's main thread, its global state. Otherwise 0. */
uint64_t vm__global_of(uint64_t address, const uint8_t head[LUA_STATE_HEAD_BYTES]);
/* The size of the code area at `start`, or 0 if there is none. `next` may be NULL. */
uint64_t vm__area_size(struct jit *jit, uint64_t start, uint64_t *next);
/*
 * Loads the VM's traces, as valid from `time_ns`, and adds its code areas to `areas`.
 * -ENOENT if it has been closed. -EAGAIN if it is just changing, and is worth another look.
 */
int vm__walk(struct jit *jit, struct vm *vm, uint64_t time_ns, areas_t *areas);

#endif
