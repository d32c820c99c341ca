// SPDX-License-Identifier: BSD-2-Clause
/* Where instructions lead. */
#include <Zydis/Zydis.h>

#include "arch/arch.h"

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

bool arch__decode_flow(struct code_cursor *cursor, struct flow *flow)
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
	cursor->bytes += length;
	cursor->size -= length;
	cursor->address += length;
	return true;
}

/* JITs call by `call rel32`, or by `movabs $target, %r10; call *%r10`. */
uint64_t arch__last_callee(const uint8_t *code, size_t size, uint64_t end)
{
	const uint8_t *after = code + size;

	if (size >= FAR_CALL_BYTES && !memcmp(after - FAR_CALL_BYTES, "\x49\xba", 2) &&
	    !memcmp(after - 3, "\x41\xff\xd2", 3))
		return load_as(uint64_t, after - FAR_CALL_BYTES + 2);
	if (size >= NEAR_CALL_BYTES && after[-NEAR_CALL_BYTES] == 0xe8)
		return end + load_as(int32_t, after - 4);
	return 0;
}
