/* SPDX-License-Identifier: BSD-2-Clause */
/* What is known of V8's code only by its instructions and registers. */
#ifndef JITSNOOP_V8_MACHINE_H
#define JITSNOOP_V8_MACHINE_H

#include "arch/arch.h"

struct v8_machine {
	/*
	 * Appends call frame instructions, as struct jit_code wants them. There is always one at
	 * least. The code keeps a frame pointer but for the few instructions at either end.
	 */
	void (*describe_frames)(bytes_t *cfi, const uint8_t *code, size_t size);
	/* Moves `at` to the next long conditional branch, if there is one, and gives its target. */
	bool (*find_branch)(const uint8_t *code, size_t size, size_t *at, uint64_t *target);
	uint8_t code_alignment;
	/* Where a bytecode handler keeps the BytecodeArray, and its place in that. */
	uint8_t bytecode_register, offset_register;
};

extern const struct v8_machine v8_machine_x86_64, v8_machine_arm64;

#endif
