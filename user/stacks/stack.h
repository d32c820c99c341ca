/* SPDX-License-Identifier: BSD-2-Clause */
/* A call stack, as the unwinder gives it and the reports take it. */
#ifndef JITSNOOP_STACK_H
#define JITSNOOP_STACK_H

#include "base/util.h"
#include "jitsnoop/frames.h"

/* What stands for a tier where there is none. */
#define TIER_NATIVE "native"
#define TIER_KERNEL "kernel"
#define TIER_JIT "JIT"

enum frame_kind {
	FRAME_NATIVE,
	FRAME_KERNEL,
	FRAME_COMPILED,
	FRAME_INTERPRETED,
};

/* What a frame that is made for `--inlined likely` is to the other options. */
enum frame_view {
	VIEW_SOURCE_ONLY = 1 << 0,
	VIEW_MACHINE_ONLY = 1 << 1, /* a runtime has replaced it */
	VIEW_UNSURE = 1 << 2,
	VIEW_UNSURE_LINE = 1 << 3,
};

/* One call. A machine frame gives several if it interprets them, or has them inlined. */
struct frame {
	enum frame_kind kind;
	bool in_c_library; /* or in the dynamic loader */
	bool is_inlined; /* it shares its machine frame, and its address, with the next */
	bool is_source; /* its address does not tell it: perf would find another name there */
	bool is_estimated; /* from the positions around its address */
	bool is_unnamed; /* a runtime's call, whose `name` is a label or the interpreter's */
	uint8_t view; /* enum frame_view */
	uint32_t line; /* or 0 */
	/* A caller's is the last byte of its call, as the next byte may be another function's. */
	uint64_t address;
	/* Clean text, which lasts as long as the code map. Equal texts are equal pointers. */
	const char *name;
	const char *function; /* what the name has in common with those of its other tiers */
	const char *tier;
	const char *file; /* or NULL */
	const char *runtime; /* or NULL */
	const char *binary, *build_id; /* of native code; else NULL */
	uint64_t offset; /* in the binary, if no symbol names it; else 0 */
};

/* Why the outermost frame is the last. */
enum stack_end {
	STACK_COMPLETE,
	STACK_NOT_RECORDED,
	STACK_COPY_TOO_SMALL,
	STACK_COPY_CUT, /* the kernel could not copy it */
	STACK_TOO_DEEP,
	STACK_NO_FRAME_POINTER,
	STACK_NO_JIT_RULE,
	STACK_NO_NATIVE_RULE,
	STACK_NO_BINARY,
	STACK_UNKNOWN_CODE,
	NR_STACK_ENDS
};

struct stack {
	VEC(struct frame) frames; /* innermost first; there is at least one */
	size_t user_from; /* the frames before this one are the kernel's */
	struct frame leaf; /* the innermost at the sample's own address */
	bool in_jit_code; /* that address */
	enum stack_end end;
	/* The user frames, if they were unwound from a copy. Only their `end` is not set. */
	VEC(struct jit_machine_frame) machine;
};

/* Which frames a stack has. All zeros is the default. */
struct frame_options {
	bool machine_only;
	bool only_sure; /* of the inlined calls that are estimated */
};

static inline void stack__free(struct stack *stack)
{
	vec_free(&stack->frames);
	vec_free(&stack->machine);
}

#endif
