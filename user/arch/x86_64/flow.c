// SPDX-License-Identifier: BSD-2-Clause
/* Where instructions lead, and what they do to the frame. */
#include <Zydis/Zydis.h>

#include "arch/x86_64/x86_64.h"

#define NEAR_CALL_BYTES 5
#define FAR_CALL_BYTES 13

static enum flow_kind kind_of(const ZydisDecodedInstruction *instruction)
{
	switch (instruction->meta.category) {
	case ZYDIS_CATEGORY_COND_BR:
		return FLOW_BRANCH;
	case ZYDIS_CATEGORY_UNCOND_BR:
		return FLOW_JUMP;
	case ZYDIS_CATEGORY_CALL:
		return FLOW_CALL;
	case ZYDIS_CATEGORY_RET:
		return FLOW_RETURN;
	case ZYDIS_CATEGORY_INTERRUPT:
		return FLOW_END;
	default:
		return instruction->mnemonic == ZYDIS_MNEMONIC_HLT ||
				       instruction->mnemonic == ZYDIS_MNEMONIC_UD2
			       ? FLOW_END
			       : FLOW_NEXT;
	}
}

bool x86_64__decode_flow(struct code_cursor *cursor, struct flow *flow)
{
	ZydisDecodedInstruction instruction;
	ZydisDecoder decoder;
	size_t length = 1;

	if (!cursor->size)
		return false;
	*flow = (struct flow){ FLOW_END };
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, cursor->bytes, cursor->size,
						       &instruction))) {
		length = instruction.length;
		flow->kind = kind_of(&instruction);
		if (instruction.raw.imm[0].is_relative)
			flow->target = cursor->address + length + instruction.raw.imm[0].value.s;
	}
	code_cursor__skip(cursor, length);
	return true;
}

static bool is(const ZydisDecodedOperand *operand, ZydisRegister name)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->reg.value == name;
}

/* For an instruction that names rsp as its destination. */
static void set_sp(struct frame_effect *effect, ZydisMnemonic mnemonic,
		   const ZydisDecodedOperand *source)
{
	ZydisRegister base = mnemonic == ZYDIS_MNEMONIC_LEA && !source->mem.index
				     ? source->mem.base
				     : ZYDIS_REGISTER_NONE;
	bool is_constant = source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;

	if (is_constant && mnemonic == ZYDIS_MNEMONIC_ADD)
		effect->sp_change = (int32_t)source->imm.value.s;
	else if (is_constant && mnemonic == ZYDIS_MNEMONIC_SUB)
		effect->sp_change = (int32_t)-source->imm.value.s;
	else if (base == ZYDIS_REGISTER_RSP || base == ZYDIS_REGISTER_RBP)
		effect->sp_change = (int32_t)source->mem.disp.value;
	else
		effect->sp = SP_LOST;
	if (base == ZYDIS_REGISTER_RBP ||
	    (mnemonic == ZYDIS_MNEMONIC_MOV && is(source, ZYDIS_REGISTER_RBP)))
		effect->sp = SP_FROM_FP;
}

static void find_effect(struct frame_effect *effect, ZydisMnemonic mnemonic,
			const ZydisDecodedOperand *operands)
{
	bool names_fp = is(operands, ZYDIS_REGISTER_RBP);

	if (mnemonic == ZYDIS_MNEMONIC_PUSH) {
		effect->sp_change = -8;
		effect->fp = (struct transfer){ names_fp ? TRANSFER_SAVE : TRANSFER_NONE, -8 };
	} else if (mnemonic == ZYDIS_MNEMONIC_POP) {
		effect->sp_change = 8;
		effect->fp.kind = names_fp ? TRANSFER_LOAD : TRANSFER_NONE;
	} else if (mnemonic == ZYDIS_MNEMONIC_LEAVE) {
		effect->sp = SP_FROM_FP;
		effect->sp_change = 8;
		effect->fp.kind = TRANSFER_LOAD;
	} else if (mnemonic == ZYDIS_MNEMONIC_RET) {
		effect->sp_change = 8;
		effect->return_address.kind = TRANSFER_LOAD;
	} else if (is(operands, ZYDIS_REGISTER_RSP) &&
		   (operands->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)) {
		set_sp(effect, mnemonic, &operands[1]);
	} else if (names_fp && mnemonic == ZYDIS_MNEMONIC_MOV) {
		effect->sets_fp = is(&operands[1], ZYDIS_REGISTER_RSP);
	}
}

bool x86_64__decode_effect(struct code_cursor *cursor, struct frame_effect *effect)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT] = {};
	ZydisDecodedInstruction instruction;
	ZydisDecoder decoder;

	*effect = (struct frame_effect){};
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, cursor->bytes, cursor->size, &instruction,
						operands)))
		find_effect(effect, instruction.mnemonic, operands);
	return x86_64__decode_flow(cursor, &effect->flow);
}

/* JITs call by `call rel32`, or by `movabs $target, %r10; call *%r10`. */
uint64_t x86_64__last_callee(const uint8_t *code, size_t size, uint64_t end)
{
	const uint8_t *after = code + size;

	if (size >= FAR_CALL_BYTES && !memcmp(after - FAR_CALL_BYTES, "\x49\xba", 2) &&
	    !memcmp(after - 3, "\x41\xff\xd2", 3))
		return load_as(uint64_t, after - FAR_CALL_BYTES + 2);
	if (size >= NEAR_CALL_BYTES && after[-NEAR_CALL_BYTES] == 0xe8)
		return end + load_as(int32_t, after - 4);
	return 0;
}
