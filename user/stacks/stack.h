/* SPDX-License-Identifier: BSD-2-Clause */
/* A call stack, as the unwinder gives it and the reports take it. */
#ifndef JITSNOOP_STACK_H
#define JITSNOOP_STACK_H

#include "base/util.h"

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

/* One call. A machine frame gives several if calls were inlined into its function. */
struct frame {
	enum frame_kind kind;
	bool in_c_library; /* or in the dynamic loader */
	bool is_inlined; /* into the next frame, whose address it shares */
	/* A caller's is the last byte of its call, as the next byte may be another function's. */
	uint64_t address;
	const char *name; /* clean text. Both last as long as the code map */
	const char *tier;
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
};

#endif
