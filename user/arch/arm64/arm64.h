/* SPDX-License-Identifier: BSD-2-Clause */
/* arm64, for code that is particular to it. */
#ifndef JITSNOOP_ARCH_ARM64_H
#define JITSNOOP_ARCH_ARM64_H

#include "arch/arch.h"

/* DWARF's numbers for the registers. xN has N. */
enum {
	ARM64_FP = 29,
	ARM64_LR,
	ARM64_SP, /* in an instruction, this number may also stand for zero */
	ARM64_PC,
	ARM64_REGISTERS
};

#define ARM64_INSTRUCTION_BYTES 4

/* A load or a store with a constant offset. */
struct arm64_access {
	bool is_load;
	uint8_t base;
	int32_t offset; /* of the first register's place, from the base as it was */
	int32_t base_change;
	uint8_t nr_words; /* 0 unless the registers are general ones, of 64 bits */
	uint8_t registers[2];
};

/* False for any other instruction. */
bool arm64__decode_access(uint32_t instruction, struct arm64_access *access);

/* For arch_arm64. */
bool arm64__decode_flow(struct code_cursor *cursor, struct flow *flow);
bool arm64__decode_effect(struct code_cursor *cursor, struct frame_effect *effect);
uint32_t arm64__last_sp_change(const uint8_t *code, size_t size);
bool arm64__next_reference(struct code_cursor *cursor, struct reference *reference);

#endif
