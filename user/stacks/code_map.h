/* SPDX-License-Identifier: BSD-2-Clause */
/* What the unwinder asks about an address. The symbolizer answers, or a test does. */
#ifndef JITSNOOP_CODE_MAP_H
#define JITSNOOP_CODE_MAP_H

#include "formats/cfi.h"
#include "stacks/sample.h"
#include "stacks/stack.h"

enum code_type {
	CODE_UNKNOWN,
	CODE_JIT,
	CODE_NATIVE,
	CODE_MISSING, /* in a binary that cannot be found */
	CODE_KERNEL,
};

/* The names and the unwind rule of one code address. */
struct code_info {
	enum code_type type;
	uint32_t locals_bytes; /* with no rule: FP - SP after the last prologue before it */
	const struct frame *frames; /* innermost first, with no addresses; there is at least one */
	size_t nr_frames;
	struct cfi_rule *rule; /* or NULL */
	uint64_t start; /* of a JIT function; else 0 */
	uint64_t callee; /* of the call that it ends, if it is JIT code that tells */
	uint64_t serial; /* tells it from the next that the symbolizer puts in its place */
	uint32_t saved_at;
	/* A frame that is to return to the next byte has its true address at SP + saved_at. */
	bool is_diverted;
	bool is_barrier; /* the first byte of code of JIT_TIER_BARRIER */
	bool ends_call; /* the next byte is a return address */
	bool ends_signal; /* the next byte is where a signal handler returns to, and has no rule */
	bool is_root; /* it has no rule, and is known to have no caller */
	bool starts_threads; /* it is code that a whole chain of frame pointers ends in */
};

struct code_map {
	/* Never NULL, and valid until the next call. */
	const struct code_info *(*find)(struct code_map *map, const struct sample_context *context,
					uint64_t address);
};

#endif
