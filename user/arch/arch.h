/* SPDX-License-Identifier: BSD-2-Clause */
/* The processor: its registers, its stack frames, and what its instructions do. */
#ifndef JITSNOOP_ARCH_H
#define JITSNOOP_ARCH_H

#include "base/util.h"

#ifdef __x86_64__
#include "arch/x86_64/constants.h"
#else
#error "jitsnoop does not support this processor"
#endif

/* The state of one machine frame. ARCH_RETURN holds the program counter. */
struct registers {
	uint64_t values[ARCH_REGISTERS];
	/* The program counter is the next instruction, and not a return address. */
	bool interrupted;
};

/* A copy of a part of a stack. */
struct stack_copy {
	uint64_t start;
	const void *bytes;
	size_t size;
};

/* -ERANGE if the bytes lie above the copy, -EFAULT if below. */
static inline int stack_copy__read_bytes(const struct stack_copy *stack, uint64_t address,
					 void *buffer, size_t size)
{
	if (address < stack->start)
		return -EFAULT;
	if (!stack->size || stack->size < size || address - stack->start > stack->size - size)
		return -ERANGE;
	memcpy(buffer, (const char *)stack->bytes + (address - stack->start), size);
	return 0;
}

static inline int stack_copy__read(const struct stack_copy *stack, uint64_t address, uint64_t *word)
{
	return stack_copy__read_bytes(stack, address, word, sizeof(*word));
}

/* The kernel's number for each register in a perf event's sample. */
extern const uint8_t arch_perf_registers[ARCH_REGISTERS];

/* How far a function that keeps a frame pointer has got in building its frame. */
enum frame_stage {
	STAGE_ENTERED,
	STAGE_FP_SAVED,
	STAGE_FP_SET,
};

/* Makes the registers the caller's. Gives the errors of stack_copy__read(). */
int arch__step_without_cfi(struct registers *registers, const struct stack_copy *stack,
			   enum frame_stage stage);
/* Is the code's last byte the last of a call instruction? */
bool arch__ends_in_call(const uint8_t *code, size_t size);
/* FP - SP after the last prologue in the code, or 0 if it has none that makes room for locals. */
uint32_t arch__locals_bytes(const uint8_t *code, size_t size);

/* Instructions that are yet to be decoded. */
struct code_cursor {
	const uint8_t *bytes;
	size_t size;
	uint64_t address;
};

/* Where an instruction leads. */
struct flow {
	enum flow_kind {
		FLOW_NEXT,
		FLOW_BRANCH, /* to `target`, or on */
		FLOW_JUMP,
		FLOW_CALL,
		FLOW_RETURN,
		FLOW_END, /* nowhere that is known: a halt, or bytes that are no instruction */
	} kind;
	uint64_t target; /* or 0 if the code does not tell */
};

/* Decodes one instruction, or passes over one byte. False at the end of the code. */
bool arch__decode_flow(struct code_cursor *cursor, struct flow *flow);
/* What the call at the end of the code calls, or 0. `end` is its return address. */
uint64_t arch__last_callee(const uint8_t *code, size_t size, uint64_t end);

/* A 64-bit operand that an instruction reads. */
struct reference {
	enum {
		REFERENCE_GLOBAL, /* `value` is its address */
		REFERENCE_ADDRESS, /* that address itself, as position-independent code takes it */
		REFERENCE_CONSTANT, /* one that could be an address in other code */
		REFERENCE_FIELD, /* `value` is its offset from a pointer */
	} kind;
	uint64_t value;
	bool is_result; /* it goes into the register that a function returns */
};

/* Decodes up to the next such instruction. False at the end of the code. */
bool arch__next_reference(struct code_cursor *cursor, struct reference *reference);
/* Appends the code that compilers make of a function that returns a 64-bit constant. */
void arch__put_constant_function(bytes_t *code, uint64_t value);
/* The size of the mark that may begin a function as a target of indirect calls, or 0. */
size_t arch__landing_pad_bytes(const uint8_t *code, size_t size);

#endif
