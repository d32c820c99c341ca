/* SPDX-License-Identifier: BSD-2-Clause */
/* A sample's call stack: unwound from its stack dump, or else as the kernel found it. */
#ifndef JITSNOOP_UNWIND_H
#define JITSNOOP_UNWIND_H

#include "stacks/symbolizer.h"

#define MAX_STACK_FRAMES 4096

enum stack_end {
	STACK_COMPLETE,
	STACK_NOT_RECORDED,
	STACK_DUMP_TOO_SMALL,
	STACK_DUMP_CUT, /* the kernel could not copy it */
	STACK_TOO_DEEP,
	STACK_NO_FRAME_POINTER,
	STACK_NO_JIT_RULE,
	STACK_NO_NATIVE_RULE,
	STACK_NO_BINARY,
	STACK_UNKNOWN_CODE,
	NR_STACK_ENDS
};

struct stack {
	/*
	 * Innermost first, with perf's PERF_CONTEXT_* marks. A caller is given by the last byte of
	 * its call, as the byte after that may be another function's.
	 */
	VEC(uint64_t) chain;
	enum stack_end end;
};

static inline bool is_context_mark(uint64_t entry)
{
	return entry >= PERF_CONTEXT_MAX;
}

void stack__unwind(struct stack *stack, struct spots *spots, const struct viewpoint *view,
		   const struct perf_sample *sample);

#endif
