/* SPDX-License-Identifier: BSD-2-Clause */
/* x86-64, for code that is particular to it. */
#ifndef JITSNOOP_ARCH_X86_64_H
#define JITSNOOP_ARCH_X86_64_H

#include "arch/arch.h"

/* DWARF's numbers for the registers. */
enum {
	X86_RAX,
	X86_RDX,
	X86_RCX,
	X86_RBX,
	X86_RSI,
	X86_RDI,
	X86_RBP,
	X86_RSP,
	X86_R8,
	X86_R9,
	X86_R10,
	X86_R11,
	X86_R12,
	X86_R13,
	X86_R14,
	X86_R15,
	X86_RIP,
	X86_REGISTERS
};

/* The size of the mark that may begin a function as a target of indirect calls, or 0. */
size_t x86_64__landing_pad_bytes(const uint8_t *code, size_t size);

/* Does an instruction that begins with this byte push rbx, rbp or one of r8 to r15? */
static inline bool x86_64__saves_register(uint8_t first)
{
	return first == 0x53 || first == 0x55 || first == 0x41;
}

/* For arch_x86_64. */
bool x86_64__decode_flow(struct code_cursor *cursor, struct flow *flow);
bool x86_64__decode_effect(struct code_cursor *cursor, struct frame_effect *effect);
uint64_t x86_64__last_callee(const uint8_t *code, size_t size, uint64_t end);

#endif
