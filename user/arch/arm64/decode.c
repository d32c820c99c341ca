// SPDX-License-Identifier: BSD-2-Clause
/*
 * The few kinds of instruction that matter here. All instructions have one size and fixed fields,
 * so a mask tells each kind, and an unknown one cannot make the decoder lose step.
 */
#include "arch/arm64/arm64.h"

/* How far after an adrp the instruction may come that completes its address. */
#define MAX_ADRP_DISTANCE 8

#define is_kind(instruction, mask, pattern) (((instruction) & (mask)) == (pattern))
#define destination(instruction) field(instruction, 0, 5)
#define source(instruction) field(instruction, 5, 5)

enum indexing {
	POST_INDEX = 1,
	PRE_INDEX = 3,
};

static uint32_t field(uint32_t instruction, int lowest, int width)
{
	return instruction >> lowest & ((1U << width) - 1);
}

static int64_t signed_field(uint32_t instruction, int lowest, int width)
{
	int64_t sign = 1LL << (width - 1);

	return (field(instruction, lowest, width) ^ sign) - sign;
}

static bool fetch(struct code_cursor *cursor, uint32_t *instruction)
{
	if (cursor->size < sizeof(*instruction))
		return false;
	*instruction = load_as(uint32_t, cursor->bytes);
	code_cursor__skip(cursor, sizeof(*instruction));
	return true;
}

static struct flow flow_of(uint32_t in, uint64_t address)
{
	static const enum flow_kind by_register[] = { FLOW_JUMP, FLOW_CALL, FLOW_RETURN, FLOW_END };

	/* b, bl */
	if (is_kind(in, 0x7c000000, 0x14000000))
		return (struct flow){ in >> 31 ? FLOW_CALL : FLOW_JUMP,
				      address + 4 * signed_field(in, 0, 26) };
	/* b.cond; cbz, cbnz */
	if (is_kind(in, 0xff000000, 0x54000000) || is_kind(in, 0x7e000000, 0x34000000))
		return (struct flow){ FLOW_BRANCH, address + 4 * signed_field(in, 5, 19) };
	/* tbz, tbnz */
	if (is_kind(in, 0x7e000000, 0x36000000))
		return (struct flow){ FLOW_BRANCH, address + 4 * signed_field(in, 5, 14) };
	/* br, blr, ret, and their forms that authenticate */
	if (is_kind(in, 0xfe9f0000, 0xd61f0000))
		return (struct flow){ by_register[field(in, 21, 2)] };
	/* udf; brk, hlt, dcps */
	if (!(in >> 16) || (is_kind(in, 0xff000000, 0xd4000000) && field(in, 21, 3)))
		return (struct flow){ FLOW_END };
	return (struct flow){ FLOW_NEXT };
}

bool arm64__decode_flow(struct code_cursor *cursor, struct flow *flow)
{
	uint64_t address = cursor->address;
	uint32_t instruction;

	if (!fetch(cursor, &instruction))
		return false;
	*flow = flow_of(instruction, address);
	return true;
}

bool arm64__decode_access(uint32_t in, struct arm64_access *access)
{
	bool is_pair = is_kind(in, 0x3a000000, 0x28000000), is_vector = field(in, 26, 1);
	uint32_t size = in >> 30, indexing = 0;
	int64_t offset;

	if (is_pair) {
		offset = signed_field(in, 15, 7) * (4 << (is_vector ? size : size / 2));
		indexing = field(in, 23, 2);
	} else if (is_kind(in, 0x3b200000, 0x38000000)) {
		offset = signed_field(in, 12, 9);
		indexing = field(in, 10, 2);
	} else if (is_kind(in, 0x3b000000, 0x39000000)) {
		offset = field(in, 10, 12) << size;
	} else {
		return false;
	}
	*access = (struct arm64_access){
		.is_load = field(in, 22, 1),
		.base = source(in),
		.offset = indexing == POST_INDEX ? 0 : (int32_t)offset,
		.base_change =
			indexing == POST_INDEX || indexing == PRE_INDEX ? (int32_t)offset : 0,
		.registers = { destination(in), field(in, 10, 5) },
	};
	if (!is_vector && (is_pair ? size == 2 : size == 3 && !field(in, 23, 1)))
		access->nr_words = 1 + is_pair;
	return true;
}

/* An add or a sub of a constant, which is also how SP is moved. */
static bool decode_sum(uint32_t in, int32_t *addend)
{
	*addend = (int32_t)(field(in, 10, 12) << 12 * field(in, 22, 1));
	if (field(in, 30, 1))
		*addend = -*addend;
	return is_kind(in, 0xbf800000, 0x91000000);
}

/* By an add or a sub of a register, by a mask, or past the vectors of an ld1 or an st1. */
static bool loses_sp(uint32_t in)
{
	if (is_kind(in, 0xbe800000, 0x0c800000))
		return source(in) == ARM64_SP;
	return destination(in) == ARM64_SP &&
	       (is_kind(in, 0xbfe00000, 0x8b200000) || is_kind(in, 0xff800000, 0x92000000));
}

static void note_transfers(struct frame_effect *effect, const struct arm64_access *access)
{
	for (int i = 0; i < access->nr_words; i++) {
		struct transfer transfer = { access->is_load ? TRANSFER_LOAD : TRANSFER_SAVE,
					     access->offset + 8 * i };

		if (access->registers[i] == ARM64_FP)
			effect->fp = transfer;
		else if (access->registers[i] == ARM64_LR)
			effect->return_address = transfer;
	}
}

bool arm64__decode_effect(struct code_cursor *cursor, struct frame_effect *effect)
{
	uint64_t address = cursor->address;
	struct arm64_access access;
	int32_t addend;
	uint32_t in;

	if (!fetch(cursor, &in))
		return false;
	*effect = (struct frame_effect){ flow_of(in, address) };
	if (arm64__decode_access(in, &access) && access.base == ARM64_SP) {
		effect->sp_change = access.base_change;
		note_transfers(effect, &access);
	} else if (!decode_sum(in, &addend)) {
		effect->sp = loses_sp(in) ? SP_LOST : SP_KEPT;
	} else if (destination(in) == ARM64_SP) {
		effect->sp_change = addend;
		if (source(in) != ARM64_SP)
			effect->sp = source(in) == ARM64_FP ? SP_FROM_FP : SP_LOST;
	} else if (destination(in) == ARM64_FP && source(in) == ARM64_SP) {
		effect->sets_fp = true;
		effect->fp_offset = addend;
	}
	return true;
}

/* gcc frees a frame of over 4 KiB by mov x12, SIZE; some loads; add sp, sp, x12. */
uint32_t arm64__last_sp_change(const uint8_t *code, size_t size)
{
	size_t count = size / ARM64_INSTRUCTION_BYTES;
	uint32_t sum = count ? load_as(uint32_t, code + size - ARM64_INSTRUCTION_BYTES) : 0;

	for (size_t i = 2; is_kind(sum, 0xffe0ffff, 0x8b2063ff) && i <= count; i++) {
		uint32_t in = load_as(uint32_t, code + size - i * ARM64_INSTRUCTION_BYTES);

		if (destination(in) == field(sum, 16, 5))
			return is_kind(in, 0xffe00000, 0xd2800000) ? field(in, 5, 16) : 0;
	}
	return 0;
}

static bool is_word_load(uint32_t instruction, struct arm64_access *load)
{
	return arm64__decode_access(instruction, load) && load->is_load && load->nr_words == 1;
}

/* The cursor is past an adrp, which has put that page into a register. */
static bool complete_address(struct code_cursor cursor, uint32_t holder, uint64_t page,
			     struct reference *reference)
{
	struct arm64_access load;
	int32_t addend;
	uint32_t in;

	for (int i = 0; i < MAX_ADRP_DISTANCE && fetch(&cursor, &in); i++) {
		if (source(in) != holder)
			continue;
		if (is_word_load(in, &load))
			*reference = (struct reference){ REFERENCE_GLOBAL, page + load.offset };
		else if (decode_sum(in, &addend))
			*reference = (struct reference){ REFERENCE_ADDRESS, page + addend };
		else
			return false;
		reference->is_result = !destination(in);
		return true;
	}
	return false;
}

bool arm64__next_reference(struct code_cursor *cursor, struct reference *reference)
{
	struct arm64_access load;
	uint32_t in;

	for (uint64_t address = cursor->address; fetch(cursor, &in); address = cursor->address) {
		int64_t pages = signed_field(in, 5, 19) * 4 + field(in, 29, 2);

		if (is_kind(in, 0x9f000000, 0x90000000) &&
		    complete_address(*cursor, destination(in), (address & ~0xfffULL) + pages * 4096,
				     reference))
			return true;
		if (is_word_load(in, &load)) {
			*reference = (struct reference){ REFERENCE_FIELD, load.offset,
							 !destination(in) };
			return true;
		}
	}
	return false;
}
