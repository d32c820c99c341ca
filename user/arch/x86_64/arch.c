// SPDX-License-Identifier: BSD-2-Clause
#include <Zydis/Zydis.h>
#include <elf.h>

#include "arch/x86_64/x86_64.h"

/* Without its prefixes. What remains of a call that has some is a call too. */
#define MAX_CALL_BYTES 7

struct instruction {
	ZydisDecodedInstruction decoded;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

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
	code_cursor__skip(cursor, instruction->decoded.length);
	return true;
}

static bool is_register(const ZydisDecodedOperand *operand, ZydisRegister name)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->reg.value == name;
}

/* Instructions cannot be decoded backwards, so each length is tried. */
static bool ends_in_call(const uint8_t *code, size_t size)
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
static uint32_t locals_bytes(const uint8_t *code, size_t size)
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

static bool next_reference(struct code_cursor *cursor, struct reference *reference)
{
	struct instruction instruction;

	while (decode(cursor, &instruction)) {
		if (find_reference(&instruction, cursor->address, reference))
			return true;
	}
	return false;
}

/* movabs $value, %rax; ret */
static void put_constant_function(bytes_t *code, uint64_t value)
{
	bytes__append(code, "\x48\xb8", 2);
	bytes__put(code, uint64_t, value);
	bytes__append(code, "\xc3", 1);
}

size_t x86_64__landing_pad_bytes(const uint8_t *code, size_t size)
{
	struct instruction first;

	return decode(&(struct code_cursor){ code, size }, &first) &&
			       first.decoded.mnemonic == ZYDIS_MNEMONIC_ENDBR64
		       ? first.decoded.length
		       : 0;
}

const struct arch arch_x86_64 = {
	.name = "x86_64",
	.title = "x86-64",
	.nr_registers = X86_REGISTERS,
	.fp = X86_RBP,
	.sp = X86_RSP,
	.pc = X86_RIP,
	.return_address = X86_RIP,
	/* enum perf_event_x86_regs, which another processor's headers lack. */
	.perf_registers =
		(const uint8_t[]){ 0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8 },
	.entry_cfa_offset = 8,
	.data_alignment = 8,
	.elf = { EM_X86_64, SHT_X86_64_UNWIND, R_X86_64_32, R_X86_64_64, R_X86_64_RELATIVE,
		 R_X86_64_TLSGD, R_X86_64_TPOFF32 },
	.breakpoint = { { 0xcc }, 1 },
	/* mov $__NR_rt_sigreturn, %rax; syscall. The registers are a ucontext_t's. */
	.signal_return = { "\x48\xc7\xc0\x0f\0\0\0\x0f\x05", 9, 40,
			   (const uint8_t[]){ 13, 12, 14, 11, 9, 8, 10, 15, 0, 1, 2, 3, 4, 5, 6, 7,
					      16 } },
	.ends_in_call = ends_in_call,
	.last_callee = x86_64__last_callee,
	.locals_bytes = locals_bytes,
	.decode_flow = x86_64__decode_flow,
	.decode_effect = x86_64__decode_effect,
	.next_reference = next_reference,
	.put_constant_function = put_constant_function,
};
