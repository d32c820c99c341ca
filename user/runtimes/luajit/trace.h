/* SPDX-License-Identifier: BSD-2-Clause */
/* A compiled trace: LuaJIT's GCtrace, and the name that it has by its first bytecode. */
#ifndef JITSNOOP_LUAJIT_TRACE_H
#define JITSNOOP_LUAJIT_TRACE_H

#include "base/util.h"
#include "jitsnoop/plugin.h"

/* Every collected object has its type in this byte. */
#define LUA_TYPE_AT 9

enum lua_type {
	LUA_STRING = 4,
	LUA_THREAD = 6,
	LUA_PROTO = 7,
	LUA_TRACE = 9,
};

/* The same in every GC64 build from 2017 to 2026. */
struct lua_trace {
	uint64_t next;
	uint8_t colour;
	uint8_t type;
	uint8_t unused[54];
	uint64_t proto;
	uint64_t pc;
	uint32_t instruction;
	uint32_t code_size;
	uint64_t code;
	uint32_t loop_offset;
	uint16_t nr_children;
	uint16_t stack_bytes;
	uint16_t number;
};

/* False unless what is at `address` is the live trace of that number. */
bool lua_trace__read(struct jit *jit, uint64_t address, uint32_t number, struct lua_trace *trace);
/* False if it is being collected. `global` is the state of its VM. */
bool lua_trace__load(struct jit *jit, uint64_t global, uint64_t address,
		     const struct lua_trace *trace, uint64_t time_ns);
/* The processor's file: appends the unwind rules of a trace that spills so many bytes. */
void lua_trace__put_cfi(bytes_t *cfi, uint32_t stack_bytes);

#endif
