/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Processors: their registers, their stack frames, and what their instructions do. Every build
 * knows all of them, so that samples can be read on another kind of machine than they were taken
 * on.
 */
#ifndef JITSNOOP_ARCH_H
#define JITSNOOP_ARCH_H

#include "base/util.h"

#define MAX_REGISTERS 33

/* The state of one machine frame. */
struct registers {
	uint64_t values[MAX_REGISTERS]; /* by DWARF's numbers */
	/* The program counter is the next instruction, and not a return address. */
	bool interrupted;
	/* SP may be too low: the callee had no rule, and its size is not known. */
	bool has_loose_sp;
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

/* How far a function that keeps a frame pointer has got in building its frame. */
enum frame_stage {
	STAGE_ENTERED,
	STAGE_FP_SAVED,
	STAGE_FP_SET,
};

/* Instructions that are yet to be decoded. */
struct code_cursor {
	const uint8_t *bytes;
	size_t size;
	uint64_t address;
};

static inline void code_cursor__skip(struct code_cursor *cursor, size_t size)
{
	cursor->bytes += size;
	cursor->size -= size;
	cursor->address += size;
}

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

/* What an instruction does with FP, or with the return address. */
struct transfer {
	enum {
		TRANSFER_NONE,
		TRANSFER_SAVE,
		TRANSFER_LOAD,
	} kind;
	int32_t at; /* from SP, as that was before any change by a constant */
};

/* What an instruction does to the frame. */
struct frame_effect {
	struct flow flow;
	enum {
		SP_KEPT,
		SP_FROM_FP, /* before all else */
		SP_LOST,
	} sp;
	int32_t sp_change;
	struct transfer fp, return_address;
	bool sets_fp; /* to SP + fp_offset */
	int32_t fp_offset;
};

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

struct arch {
	const char *name; /* as uname has it */
	const char *title;

	/* DWARF's numbers. The return address has the program counter's, or a link register's. */
	uint8_t nr_registers, fp, sp, pc, return_address;
	/* The kernel's number for each register in a perf event's sample. */
	const uint8_t *perf_registers;
	/* At a function's first instruction the CFA is this far above SP. */
	uint8_t entry_cfa_offset;
	/* The unit of the offsets in a JIT's unwind rules, as LLVM has it. */
	uint8_t data_alignment;

	struct {
		uint16_t machine;
		uint32_t unwind_section;
		uint32_t relocation_32, relocation_64, relocation_relative, first_tls, last_tls;
	} elf;
	struct {
		uint8_t bytes[4], size;
	} breakpoint; /* what a uprobe writes */

	/* The code that a signal handler returns to, and where it has the registers above SP. */
	struct {
		const char *code;
		size_t size;
		uint16_t registers_at;
		const uint8_t *order; /* the index of each among them */
	} signal_return;

	/* Makes an address of what a rule has found. It is NULL where that is one already. */
	uint64_t (*strip_signature)(uint64_t return_address, const struct registers *callee);

	/* Is the code's last byte the last of a call instruction? */
	bool (*ends_in_call)(const uint8_t *code, size_t size);
	/* What the call at the end of the code calls, or 0. `end` is its return address. */
	uint64_t (*last_callee)(const uint8_t *code, size_t size, uint64_t end);
	/*
	 * FP - SP after the last prologue in the code, or 0 if it has none that makes room for
	 * locals. It is NULL where there is a link register.
	 */
	uint32_t (*locals_bytes)(const uint8_t *code, size_t size);
	/*
	 * What the last instruction adds to SP from a register that the code has put a constant in,
	 * or 0. It is NULL where any frame's size fits in an instruction.
	 */
	uint32_t (*last_sp_change)(const uint8_t *code, size_t size);
	/* These decode one instruction, or pass over what is none. False at the end of the code. */
	bool (*decode_flow)(struct code_cursor *cursor, struct flow *flow);
	bool (*decode_effect)(struct code_cursor *cursor, struct frame_effect *effect);
	/* Decodes up to the next such instruction. False at the end of the code. */
	bool (*next_reference)(struct code_cursor *cursor, struct reference *reference);
	/* Appends the code that compilers make of a function that returns a 64-bit constant. */
	void (*put_constant_function)(bytes_t *code, uint64_t value);
};

extern const struct arch arch_x86_64, arch_arm64;
/* The processor whose code is being read: this machine's, unless an export selects another. */
extern const struct arch *arch;

/* The one of NAME_x86_64 and NAME_arm64 that is for that processor. */
#define for_arch(name) (arch == &arch_arm64 ? &name##_arm64 : &name##_x86_64)

/* By its name. NULL if it is unknown. */
const struct arch *arch__find(const char *name);

static inline bool arch__has_link_register(void)
{
	return arch->return_address != arch->pc;
}

/* These make the registers the caller's, and give the errors of stack_copy__read(). */
int arch__step_without_cfi(struct registers *registers, const struct stack_copy *stack,
			   enum frame_stage stage);
int arch__step_out_of_signal(struct registers *registers, const struct stack_copy *stack);
/* Ends a step that has left the return address in its register. */
void arch__return(struct registers *caller, const struct registers *callee);

#endif
