/* SPDX-License-Identifier: BSD-2-Clause */
/* What an instruction of Erlang's JIT does to the stack pointer and to the flow of control. */
#ifndef JITSNOOP_ERLANG_X86_64_H
#define JITSNOOP_ERLANG_X86_64_H

#include "arch/arch.h"

enum beam_effect {
	BEAM_NONE,
	BEAM_GROW, /* the stack, by `value` bytes, which may be negative */
	BEAM_SAVE_SP, /* in FP */
	BEAM_RESTORE_SP,
	BEAM_LEAVE_FRAME, /* which leaves the return address on top */
	BEAM_ENTER_RUNTIME, /* switches to the scheduler's own stack, to call C */
	BEAM_LEAVE_RUNTIME, /* switches back, to the stack as the process has it */
	BEAM_TAKE_ADDRESS, /* `value`, which may be that of a jump table */
	BEAM_CALL,
	BEAM_BRANCH, /* to `value`, or else on */

	/* After these the next instruction is not run. */
	BEAM_JUMP, /* to `value` */
	BEAM_JUMP_BY_TABLE,
	BEAM_EXIT, /* a return or a tail call: the return address is on top */
	BEAM_UNKNOWN,
};

struct beam_instruction {
	enum beam_effect effect;
	uint32_t size; /* at least 1, and within the code */
	int64_t value;
};

struct beam_instruction beam__decode(struct code_cursor code);
/* Does this function begin by setting up a frame pointer? */
bool beam__keeps_fp(const uint8_t *code, size_t size);
/* Is this where calls enter a function? That is the short jump that tracing would patch. */
bool beam__is_entry(const uint8_t *code);

#endif
