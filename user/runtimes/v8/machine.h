/* SPDX-License-Identifier: BSD-2-Clause */
/* What is known of V8's code only by its instructions and registers. */
#ifndef JITSNOOP_V8_MACHINE_H
#define JITSNOOP_V8_MACHINE_H

#include "base/util.h"

/*
 * Appends call frame instructions, as struct jit_code wants them. There is always one at least.
 * The code keeps a frame pointer but for the few instructions at either end.
 */
void v8_machine__describe_frames(bytes_t *cfi, const uint8_t *code, size_t size);

/* Moves `at` to the next long conditional branch and gives its target. False if there is none. */
bool v8_machine__find_branch(const uint8_t *code, size_t size, size_t *at, uint64_t *target);

/* Where a bytecode handler keeps the BytecodeArray and its place in that, by DWARF's numbers. */
extern const unsigned int v8_bytecode_register, v8_offset_register;

#endif
