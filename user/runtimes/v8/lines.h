/* SPDX-License-Identifier: BSD-2-Clause */
/* The lines and the inlined calls of compiled JavaScript. Each compiler has tables of its own. */
#ifndef JITSNOOP_V8_LINES_H
#define JITSNOOP_V8_LINES_H

#include "formats/inlining.h"
#include "runtimes/v8/sources.h"

/* A function that has a part in optimised code. */
struct v8_inlined {
	uint64_t shared;
	struct v8_source source;
	v8_positions_t positions; /* of its bytecode, once they are needed */
	bool has_positions;
};

/* The first three members are given, and the rest start as zeros. */
struct v8_lines {
	struct v8 *v8;
	const struct v8_js_function *function;
	char mark;

	uint32_t first_line; /* which declares the function */
	struct v8_heap *heap;
	struct v8_found current; /* the code as it is now: it may have moved */
	uint64_t deopt_data;
	VEC(struct v8_inlined) inlined; /* the first is the compiled function */
	struct inlining_builder builder;
	VEC(struct jit_line) table;
};

typedef bool (*v8_lines_fn)(struct v8_lines *lines);

/* Each is false if the tables have moved or died, or make no sense. There may be none. */
bool v8_sparkplug__read_lines(struct v8_lines *lines);
bool v8_maglev__read_lines(struct v8_lines *lines);
bool v8_turbofan__read_lines(struct v8_lines *lines);

/*
 * Gives `code` what `read` finds, which lasts as long as `lines`. If that fails or finds nothing,
 * only the first byte has a line.
 */
bool v8_lines__attach(struct v8_lines *lines, v8_lines_fn read, const struct v8_place *declared,
		      struct jit_code *code);
void v8_lines__free(struct v8_lines *lines);

#define __cleanup_lines __cleanup(v8_lines__free)

/* The rest is for those three. Offsets must ascend. */
void v8_lines__add(struct v8_lines *lines, uint32_t offset, const char *file, uint32_t line);

/* Finds the deoptimisation data, and checks that it is this function's. */
bool v8_lines__open_optimized(struct v8_lines *lines);
/* Where a slot of that data lies in it. */
uint64_t v8_lines__deopt_slot(uint64_t index);
/*
 * The SharedFunctionInfo that is a literal of that data, or the compiled function's for -1. NULL
 * if it cannot be read. It is valid until the next call.
 */
struct v8_inlined *v8_lines__inlined(struct v8_lines *lines, int64_t literal);
/* Is the literal a function that is not JavaScript? */
bool v8_lines__is_foreign(struct v8_lines *lines, int64_t literal);
uint32_t v8_lines__add_scope(struct v8_lines *lines, uint32_t caller,
			     const struct v8_inlined *inlined, uint32_t in_script);

/* A call that optimised code can be deoptimised in. */
struct v8_safepoint {
	uint32_t returns_to;
	uint32_t diverted_to; /* where it returns instead once that has happened */
	uint32_t deopt_index;
};

typedef VEC(struct v8_safepoint) v8_safepoints_t;

/* How a compiler lays out its table of safepoints. */
struct v8_safepoint_format {
	size_t header_bytes;
	size_t extra_bytes; /* of each entry */
};

/* Both offsets ascend. */
bool v8_safepoints__read(v8_safepoints_t *safepoints, const struct v8_lines *lines,
			 struct v8_safepoint_format format);

#endif
