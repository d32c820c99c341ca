// SPDX-License-Identifier: BSD-2-Clause
/* Every module is decoded as it is loaded, so this goes by the encoding and asks for no operands.
 */
#include "runtimes/erlang/x86_64.h"

#include <Zydis/Zydis.h>

#define SHORT_JUMP 0xeb
#define HAS_SIB 4 /* the r/m field that says that a SIB byte follows */

/* As the processor numbers them. */
enum {
	RSP = 4,
	RBP = 5,
	CODE_INDEX = 12, /* r12 picks one of the addresses of an exported function */
};

static int register_in_reg(const ZydisDecodedInstructionRaw *raw)
{
	return raw->modrm.reg | raw->rex.R << 3;
}

/* -1 for an operand in memory. */
static int register_in_rm(const ZydisDecodedInstructionRaw *raw)
{
	return raw->modrm.mod == 3 ? raw->modrm.rm | raw->rex.B << 3 : -1;
}

static enum beam_effect effect_of_move(const ZydisDecodedInstruction *decoded)
{
	int to = register_in_reg(&decoded->raw), from = register_in_rm(&decoded->raw);

	if (decoded->opcode == 0x89)
		to = take(from, to);
	else if (decoded->opcode != 0x8b)
		return BEAM_NONE;
	if (to == RSP)
		return from == RBP ? BEAM_RESTORE_SP : from < 0 ? BEAM_LEAVE_RUNTIME : BEAM_UNKNOWN;
	return to == RBP && from == RSP ? BEAM_SAVE_SP : BEAM_NONE;
}

static enum beam_effect effect_of_sum(const ZydisDecodedInstruction *decoded, int64_t *value)
{
	if (decoded->operand_width != 64 || register_in_rm(&decoded->raw) != RSP)
		return BEAM_NONE;
	*value = decoded->raw.imm[0].value.s;
	*value = decoded->mnemonic == ZYDIS_MNEMONIC_SUB ? *value : -*value;
	return decoded->raw.imm[0].size ? BEAM_GROW : BEAM_UNKNOWN;
}

static enum beam_effect effect_of_lea(const ZydisDecodedInstructionRaw *raw, int64_t *value)
{
	if (register_in_reg(raw) == RSP) {
		*value = -raw->disp.value;
		return raw->modrm.rm == HAS_SIB ? BEAM_GROW : BEAM_ENTER_RUNTIME;
	}
	*value = (uint64_t)*value + raw->disp.value;
	return !raw->modrm.mod && raw->modrm.rm == RBP ? BEAM_TAKE_ADDRESS : BEAM_NONE;
}

static enum beam_effect effect_of_indirect_jump(const ZydisDecodedInstructionRaw *raw)
{
	if (raw->modrm.mod == 3 || raw->modrm.rm != HAS_SIB)
		return BEAM_UNKNOWN;
	return (raw->sib.index | raw->rex.X << 3) == CODE_INDEX ? BEAM_EXIT : BEAM_JUMP_BY_TABLE;
}

/* `value` comes as the address of the next instruction. */
static enum beam_effect effect_of(const ZydisDecodedInstruction *decoded, int64_t *value)
{
	const ZydisDecodedInstructionRaw *raw = &decoded->raw;

	switch (decoded->mnemonic) {
	case ZYDIS_MNEMONIC_MOV:
		return decoded->operand_width == 64 ? effect_of_move(decoded) : BEAM_NONE;
	case ZYDIS_MNEMONIC_ADD:
	case ZYDIS_MNEMONIC_SUB:
		return effect_of_sum(decoded, value);
	case ZYDIS_MNEMONIC_LEA:
		return effect_of_lea(raw, value);
	case ZYDIS_MNEMONIC_PUSH:
	case ZYDIS_MNEMONIC_POP:
		*value = decoded->mnemonic == ZYDIS_MNEMONIC_PUSH ? 8 : -8;
		return BEAM_GROW;
	case ZYDIS_MNEMONIC_LEAVE:
		return BEAM_LEAVE_FRAME;
	case ZYDIS_MNEMONIC_RET:
		return BEAM_EXIT;
	case ZYDIS_MNEMONIC_UD2:
		return BEAM_UNKNOWN;
	case ZYDIS_MNEMONIC_CALL:
		return BEAM_CALL;
	case ZYDIS_MNEMONIC_JMP:
		*value = (uint64_t)*value + raw->imm[0].value.u;
		return raw->imm[0].is_relative ? BEAM_JUMP : effect_of_indirect_jump(raw);
	default:
		*value = (uint64_t)*value + raw->imm[0].value.u;
		return raw->imm[0].is_relative ? BEAM_BRANCH : BEAM_NONE;
	}
}

struct beam_instruction beam__decode(struct code_cursor code)
{
	struct beam_instruction instruction = { BEAM_UNKNOWN, 1 };
	ZydisDecodedInstruction decoded;
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, true);
	if (ZYAN_FAILED(
		    ZydisDecoderDecodeInstruction(&decoder, NULL, code.bytes, code.size, &decoded)))
		return instruction;
	instruction.size = decoded.length;
	instruction.value = code.address + decoded.length;
	instruction.effect = effect_of(&decoded, &instruction.value);
	return instruction;
}

bool beam__keeps_fp(const uint8_t *code, size_t size)
{
	static const uint8_t opening[] = { 0x55, 0x48, 0x89, 0xe5 }; /* push %rbp; mov %rsp,%rbp */

	return size >= sizeof(opening) && !memcmp(code, opening, sizeof(opening));
}

bool beam__is_entry(const uint8_t *code)
{
	return *code == SHORT_JUMP;
}
