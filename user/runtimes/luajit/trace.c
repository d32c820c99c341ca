// SPDX-License-Identifier: BSD-2-Clause
#include "runtimes/luajit/trace.h"

#include "base/util.h"
#include "runtimes/known.h"

#define MAX_CHUNK_NAME_BYTES 4096
#define BYTECODE_BYTES 4
/* global_State.gc.currentwhite. An object of the other white is garbage. */
#define GLOBAL_WHITE_AT 32
#define WHITES 0x03

/* GCproto. The bytecode follows it. */
struct lua_proto {
	uint8_t header[LUA_TYPE_AT];
	uint8_t type;
	uint16_t frame;
	uint32_t nr_bytecodes;
	uint8_t unused[48];
	uint64_t chunk_name;
	uint32_t first_line;
	uint32_t nr_lines;
	uint64_t line_deltas;
	uint64_t names[2];
};

/* GCstr. The text follows it. */
struct lua_string {
	uint8_t header[LUA_TYPE_AT];
	uint8_t type;
	uint8_t unused[10];
	uint32_t length;
};

bool lua_trace__read(struct jit *jit, uint64_t address, uint32_t number, struct lua_trace *trace)
{
	return !jit_read(jit, address, trace, sizeof(*trace)) && trace->type == LUA_TRACE &&
	       trace->number == number;
}

/* Stripped bytecode has line 0. The function's first bytecode has no entry of its own. */
static bool read_line(struct jit *jit, const struct lua_proto *proto, uint64_t index,
		      uint32_t *line)
{
	size_t width = proto->nr_lines <= UINT8_MAX ? 1 : proto->nr_lines <= UINT16_MAX ? 2 : 4;
	uint32_t delta = 0;

	if (proto->line_deltas && index &&
	    jit_read(jit, proto->line_deltas + (index - 1) * width, &delta, width))
		return false;
	*line = proto->line_deltas ? proto->first_line + delta : 0;
	return true;
}

/* A chunk that was loaded from a string has all of its source for a name. */
static bool read_chunk_name(struct jit *jit, uint64_t address, char name[MAX_CHUNK_NAME_BYTES])
{
	struct lua_string string;
	char kind;

	if (jit_read(jit, address, &string, sizeof(string)) || string.type != LUA_STRING ||
	    jit_read(jit, address + sizeof(string), &kind, 1))
		return false;
	if (kind == '@' || kind == '=')
		return jit_read_string(jit, address + sizeof(string) + 1, name,
				       MIN(string.length, MAX_CHUNK_NAME_BYTES - 1) + 1) >= 0;
	snprintf(name, MAX_CHUNK_NAME_BYTES, "(string)");
	return true;
}

static bool read_source(struct jit *jit, const struct lua_trace *trace,
			char chunk[MAX_CHUNK_NAME_BYTES], uint32_t *line)
{
	uint64_t index = (trace->pc - trace->proto - sizeof(struct lua_proto)) / BYTECODE_BYTES;
	struct lua_proto proto;

	return !jit_read(jit, trace->proto, &proto, sizeof(proto)) && proto.type == LUA_PROTO &&
	       index < proto.nr_bytecodes && read_line(jit, &proto, index, line) &&
	       read_chunk_name(jit, proto.chunk_name, chunk);
}

static void load_new(struct jit *jit, struct jit_code code, uint32_t stack_bytes)
{
	__cleanup_vec bytes_t cfi = {};

	lua_trace__put_cfi(&cfi, stack_bytes);
	code.cfi = cfi.items;
	code.cfi_size = cfi.count;
	jit_load(jit, &code);
}

/* Until an area is unmapped, no address in it is used twice. */
static bool load_known(struct jit *jit, struct jit_code *code)
{
	code->name = function__known_name(jit, code->start, code->size);
	return code->name && !jit_load(jit, code);
}

/* The collector frees strings first, so a dead trace may lead to some newer chunk's name. */
static bool is_still_alive(struct jit *jit, uint64_t global, uint64_t address,
			   const struct lua_trace *trace)
{
	struct lua_trace again;
	uint8_t white;

	return !jit_read(jit, global + GLOBAL_WHITE_AT, &white, sizeof(white)) &&
	       lua_trace__read(jit, address, trace->number, &again) && again.code == trace->code &&
	       again.pc == trace->pc && !(again.colour & ~white & WHITES);
}

bool lua_trace__load(struct jit *jit, uint64_t global, uint64_t address,
		     const struct lua_trace *trace, uint64_t time_ns)
{
	struct jit_code code = { .start = trace->code,
				 .size = trace->code_size,
				 .time_ns = time_ns };
	__cleanup_free char *name = NULL;
	char chunk[MAX_CHUNK_NAME_BYTES];
	struct jit_line line = { .file = chunk };

	if (load_known(jit, &code))
		return true;
	if (!read_source(jit, trace, chunk, &line.line) ||
	    !is_still_alive(jit, global, address, trace))
		return false;
	code.name = name = xasprintf("TRACE_%u::%s:%u", trace->number, chunk, line.line);
	code.lines = &line;
	code.nr_lines = !!line.line;
	load_new(jit, code, trace->stack_bytes);
	return true;
}
