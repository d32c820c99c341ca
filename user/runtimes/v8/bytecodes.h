/* SPDX-License-Identifier: BSD-2-Clause */
/* The names and lines of interpreted functions, by the two pointers that a sample has of each. */
#ifndef JITSNOOP_V8_BYTECODES_H
#define JITSNOOP_V8_BYTECODES_H

#include "runtimes/v8/sources.h"

struct v8_bytecode_line {
	int32_t offset;
	uint32_t line;
};

/* What tells a function from any other that may come to lie in its place. */
struct v8_identity {
	uint32_t script_id;
	uint32_t literal_id;
};

struct v8_bytecode {
	struct v8_identity identity;
	uint64_t first_ns, last_ns; /* it has been seen in this place at both times */
	uint64_t live_ns; /* of its last sample. What is seen may be dead, and soon overwritten */
	uint64_t script_ns; /* its script existed by then */
	uint32_t size;
	uint32_t nr_lines;
	struct v8_bytecode_line lines[]; /* then come the name and the script's name */
};

/*
 * Finds the function that had this SharedFunctionInfo and this BytecodeArray at a time just past.
 * It is valid until the cache is added to. -ESTALE if there is no telling, and -EAGAIN if there
 * will be once the hits up to the present have been decoded.
 */
int v8__find_bytecode(struct v8 *v8, uint64_t shared, uint64_t array, uint64_t time_ns,
		      const struct v8_bytecode **found);
struct jit_source_frame v8_bytecode__frame_at(const struct v8_bytecode *bytecode, int64_t offset);

#endif
