/* SPDX-License-Identifier: BSD-2-Clause */
/* Source position tables, which lead from bytecode or machine code to places in scripts. */
#ifndef JITSNOOP_V8_POSITIONS_H
#define JITSNOOP_V8_POSITIONS_H

#include "base/util.h"

#define V8_NO_POSITION UINT32_MAX
/* The offset of a function's entry, which comes before its first bytecode. */
#define V8_ENTRY_OFFSET (-1)

struct v8_position {
	int32_t offset; /* in the code. It holds from there up to the next entry */
	uint32_t in_script; /* in characters, or V8_NO_POSITION */
	uint32_t inlining; /* which inlined call it is in, counted from 1, or 0 */
};

typedef VEC(struct v8_position) v8_positions_t;

/* Takes V8's SourcePosition apart. */
struct v8_position v8_position__unpack(uint64_t packed);
/* False if the table is not well formed. */
bool v8_positions__parse(v8_positions_t *positions, const bytes_t *table, unsigned int more_flags);
/* The entry that holds at an offset, or NULL. */
const struct v8_position *v8_positions__find(const v8_positions_t *positions, int64_t offset);

#endif
