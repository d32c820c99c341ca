// SPDX-License-Identifier: BSD-2-Clause
#include <Zydis/Zydis.h>
#include <asm/perf_regs.h>

#include "arch/arch.h"

/* Past this, a frame pointer that leaves the copy is more likely no frame pointer at all. */
#define MAX_FRAME_BYTES (1U << 20)
/* Without its prefixes. What remains of a call that has some is a call too. */
#define MAX_CALL_BYTES 7

struct instruction {
	ZydisDecodedInstruction decoded;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

const uint8_t arch_perf_registers[ARCH_REGISTERS] = {
	PERF_REG_X86_AX,  PERF_REG_X86_DX,  PERF_REG_X86_CX,  PERF_REG_X86_BX,	PERF_REG_X86_SI,
	PERF_REG_X86_DI,  PERF_REG_X86_BP,  PERF_REG_X86_SP,  PERF_REG_X86_R8,	PERF_REG_X86_R9,
	PERF_REG_X86_R10, PERF_REG_X86_R11, PERF_REG_X86_R12, PERF_REG_X86_R13, PERF_REG_X86_R14,
	PERF_REG_X86_R15, PERF_REG_X86_IP,
};

int arch__step_without_cfi(struct registers *registers, const struct stack_copy *stack,
			   enum frame_stage stage)
{
	uint64_t *values = registers->values, at = values[X86_RSP];
	int err = 0;

	if (stage == STAGE_FP_SET) {
		if (values[X86_RBP] - at > MAX_FRAME_BYTES || values[X86_RBP] % 8)
			return -EFAULT;
		at = values[X86_RBP];
	}
	if (stage != STAGE_ENTERED) {
		err = stack_copy__read(stack, at, &values[X86_RBP]);
		at += 8;
	}
	values[X86_RSP] = at + 8;
	registers->interrupted = false;
	return err ?: stack_copy__read(stack, at, &values[X86_RIP]);
}

static ZydisDecoder make_decoder(void)
{
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	return decoder;
}

/* Decodes one instruction, and moves past it. */
static bool decode(struct code_cursor *cursor, struct instruction *instruction)
{
	ZydisDecoder decoder = make_decoder();

	if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, cursor->bytes, cursor->size,
					       &instruction->decoded, instruction->operands)))
		return false;
	cursor->bytes += instruction->decoded.length;
	cursor->size -= instruction->decoded.length;
	cursor->address += instruction->decoded.length;
	return true;
}

static bool is_register(const ZydisDecodedOperand *operand, ZydisRegister name)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->reg.value == name;
}

/* Instructions cannot be decoded backwards, so each length is tried. */
bool arch__ends_in_call(const uint8_t *code, size_t size)
{
	ZydisDecoder decoder = make_decoder();
	ZydisDecodedInstruction last;

	for (size_t length = MIN(size, MAX_CALL_BYTES); length > 1; length--) {
		if (ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, code + size - length,
							       length, &last)) &&
		    last.length == length && last.mnemonic == ZYDIS_MNEMONIC_CALL &&
		    last.meta.branch_type == ZYDIS_BRANCH_TYPE_NEAR)
			return true;
	}
	return false;
}

/* A prologue is `push %rbp; mov %rsp,%rbp`, some pushes, and `sub $N,%rsp`. */
uint32_t arch__locals_bytes(const uint8_t *code, size_t size)
{
	static const uint8_t opening[] = { 0x55, 0x48, 0x89, 0xe5 };
	struct code_cursor cursor = {};
	struct instruction next;
	uint32_t pushed = 0;

	for (const uint8_t *at = code;
	     (at = memmem(at, code + size - at, opening, sizeof(opening)));) {
		at += sizeof(opening);
		cursor = (struct code_cursor){ at, code + size - at };
	}
	for (; cursor.size && decode(&cursor, &next); pushed += 8) {
		if (next.decoded.mnemonic == ZYDIS_MNEMONIC_SUB &&
		    is_register(&next.operands[0], ZYDIS_REGISTER_RSP) &&
		    next.operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
			return pushed + next.operands[1].imm.value.u;
		if (next.decoded.mnemonic != ZYDIS_MNEMONIC_PUSH)
			break;
	}
	return 0;
}

/* `end` is the address of the next instruction. */
static bool find_reference(const struct instruction *instruction, uint64_t end,
			   struct reference *reference)
{
	const ZydisDecodedInstruction *decoded = &instruction->decoded;
	bool is_lea = decoded->mnemonic == ZYDIS_MNEMONIC_LEA;
	bool is_mov = decoded->mnemonic == ZYDIS_MNEMONIC_MOV;
	const ZydisDecodedOperand *source = &instruction->operands[is_lea || is_mov];

	if (decoded->operand_width != 64 ||
	    !(is_lea || is_mov || decoded->mnemonic == ZYDIS_MNEMONIC_CMP))
		return false;
	reference->is_result =
		(is_lea || is_mov) && is_register(&instruction->operands[0], ZYDIS_REGISTER_RAX);
	if (source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
		reference->kind = REFERENCE_CONSTANT;
		reference->value = source->imm.value.u;
		return reference->value <= UINT32_MAX;
	}
	if (source->type != ZYDIS_OPERAND_TYPE_MEMORY)
		return false;
	if (source->mem.base == ZYDIS_REGISTER_RIP) {
		reference->kind = is_lea ? REFERENCE_ADDRESS : REFERENCE_GLOBAL;
		reference->value = end + source->mem.disp.value;
		return true;
	}
	reference->kind = REFERENCE_FIELD;
	reference->value = source->mem.disp.value;
	return !is_lea && source->mem.base != ZYDIS_REGISTER_NONE;
}

bool arch__next_reference(struct code_cursor *cursor, struct reference *reference)
{
	struct instruction instruction;

	while (decode(cursor, &instruction)) {
		if (find_reference(&instruction, cursor->address, reference))
			return true;
	}
	return false;
}

/* movabs $value, %rax; ret */
void arch__put_constant_function(bytes_t *code, uint64_t value)
{
	bytes__append(code, "\x48\xb8", 2);
	bytes__put(code, uint64_t, value);
	bytes__append(code, "\xc3", 1);
}

size_t arch__landing_pad_bytes(const uint8_t *code, size_t size)
{
	struct instruction first;

	return decode(&(struct code_cursor){ code, size }, &first) &&
			       first.decoded.mnemonic == ZYDIS_MNEMONIC_ENDBR64
		       ? first.decoded.length
		       : 0;
}
