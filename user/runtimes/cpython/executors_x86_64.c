// SPDX-License-Identifier: BSD-2-Clause
/*
 * Unwind rules for an executor, which come from following its branches and counting what it puts
 * on the stack. It is compiled C without a frame pointer, and its data comes after its code.
 *
 * It starts with a shim that saves registers and calls the trace, which jumps on to other traces.
 * All shims are alike, so the shim counts as a part of the trace's frame. One executor then is one
 * machine frame, and its stack does not depend on the executor that was entered.
 */
#include <Zydis/Zydis.h>

#include "formats/x86_64.h"
#include "runtimes/cpython/cpython.h"

#define WORD_BYTES 8
#define MAX_FRAME_BYTES 32768

/* The frame before an instruction. Both count down from the CFA. */
struct frame {
	uint16_t bytes; /* 0 where no path has led */
	uint16_t rbp_at; /* 0 while rbp is the caller's */
};

struct paths {
	const uint8_t *code;
	size_t size;
	struct frame *frames; /* by offset */
	VEC(size_t) waiting;
	ZydisDecoder decoder;
};

struct instruction {
	ZydisDecodedInstruction decoded;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static bool is(const ZydisDecodedOperand *operand, ZydisRegister name)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->reg.value == name;
}

/* By how much the instruction lowers rsp, for the one after it. */
static int64_t growth(const struct instruction *instruction)
{
	const ZydisDecodedOperand *source = &instruction->operands[1];
	ZydisMnemonic mnemonic = instruction->decoded.mnemonic;

	if (mnemonic == ZYDIS_MNEMONIC_PUSH || mnemonic == ZYDIS_MNEMONIC_POP)
		return mnemonic == ZYDIS_MNEMONIC_PUSH ? WORD_BYTES : -WORD_BYTES;
	if (instruction->decoded.operand_count_visible < 2 ||
	    !is(&instruction->operands[0], ZYDIS_REGISTER_RSP))
		return 0;
	if (mnemonic == ZYDIS_MNEMONIC_LEA && source->mem.base == ZYDIS_REGISTER_RSP)
		return -source->mem.disp.value;
	if (source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && mnemonic == ZYDIS_MNEMONIC_SUB)
		return source->imm.value.s;
	if (source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && mnemonic == ZYDIS_MNEMONIC_ADD)
		return -source->imm.value.s;
	return MAX_FRAME_BYTES; /* which ends the path */
}

static void reach(struct paths *paths, size_t offset, int64_t bytes, uint16_t rbp_at)
{
	if (offset >= paths->size || paths->frames[offset].bytes || bytes < WORD_BYTES ||
	    bytes > MAX_FRAME_BYTES)
		return;
	paths->frames[offset] = (struct frame){ bytes, rbp_at <= bytes ? rbp_at : 0 };
	*vec_add(&paths->waiting) = offset;
}

static void step(struct paths *paths, size_t offset)
{
	struct frame frame = paths->frames[offset];
	struct instruction instruction;
	const ZydisDecodedOperand *first = &instruction.operands[0];
	ZydisMnemonic mnemonic;
	int64_t bytes;
	size_t next;

	if (ZYAN_FAILED(ZydisDecoderDecodeFull(&paths->decoder, paths->code + offset,
					       paths->size - offset, &instruction.decoded,
					       instruction.operands)))
		return;
	mnemonic = instruction.decoded.mnemonic;
	next = offset + instruction.decoded.length;
	bytes = frame.bytes + growth(&instruction);
	if (mnemonic == ZYDIS_MNEMONIC_PUSH && is(first, ZYDIS_REGISTER_RBP) && !frame.rbp_at)
		frame.rbp_at = bytes;
	if (instruction.decoded.raw.imm[0].is_relative)
		reach(paths, next + instruction.decoded.raw.imm[0].value.s,
		      bytes + (mnemonic == ZYDIS_MNEMONIC_CALL ? WORD_BYTES : 0), frame.rbp_at);
	if (mnemonic != ZYDIS_MNEMONIC_JMP && mnemonic != ZYDIS_MNEMONIC_RET &&
	    mnemonic != ZYDIS_MNEMONIC_UD2)
		reach(paths, next, bytes, frame.rbp_at);
}

/* Code that only a jump table leads to keeps the rule of the jump before it. */
void cpython_x86_64__put_executor_cfi(bytes_t *cfi, const uint8_t *code, size_t size)
{
	__cleanup_free struct frame *frames = xcalloc(size + 1, sizeof(*frames));
	struct paths paths = { code, size, frames };
	struct cfi_writer writer;

	ZydisDecoderInit(&paths.decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	reach(&paths, 0, arch->entry_cfa_offset, 0);
	while (paths.waiting.count)
		step(&paths, paths.waiting.items[--paths.waiting.count]);
	vec_free(&paths.waiting);

	cfi_writer__init(&writer, cfi);
	for (size_t offset = 0; offset < size; offset++) {
		struct cfi_row row = { CFI_PLUS(X86_RSP, frames[offset].bytes) };

		if (frames[offset].rbp_at)
			row.fp = (struct cfi_place)CFI_SAVED(frames[offset].rbp_at);
		if (frames[offset].bytes)
			cfi_writer__set_row(&writer, offset, row);
	}
}
