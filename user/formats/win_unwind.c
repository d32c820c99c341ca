// SPDX-License-Identifier: BSD-2-Clause
#include "formats/win_unwind.h"

#include <dwarf.h>

#include "formats/eh_frame.h"
#include "formats/leb128.h"

#define MAX_PUSHES 16

enum operation {
	PUSH,
	ALLOCATE_LARGE,
	ALLOCATE_SMALL,
	SET_FRAME,
	SAVE,
	SAVE_XMM = 8,
	SET_FRAME_LARGE = 11, /* .NET's own */
};

/* From the numbers that instructions use. */
static const uint8_t dwarf_registers[16] = { 0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15 };

struct frame {
	uint64_t depth; /* from rsp to the CFA */
	uint64_t cfa_offset;
	uint8_t cfa_register;
	size_t nr_pushes;
	struct push {
		uint8_t reg;
		uint64_t depth;
	} pushes[MAX_PUSHES];
};

static void put(struct win_unwind *unwind, uint8_t opcode, uint64_t operand)
{
	bytes__put(&unwind->cfi, uint8_t, opcode);
	bytes__put_uleb128(&unwind->cfi, operand);
}

static void put_cfa(struct win_unwind *unwind, uint32_t location, uint8_t reg, uint64_t offset)
{
	uint32_t delta = location > unwind->location ? location - unwind->location : 0;

	if (delta >= 0x40) {
		bytes__put(&unwind->cfi, uint8_t, DW_CFA_advance_loc4);
		bytes__put(&unwind->cfi, uint32_t, delta);
	} else if (delta) {
		bytes__put(&unwind->cfi, uint8_t, DW_CFA_advance_loc | delta);
	}
	unwind->location += delta;
	bytes__put(&unwind->cfi, uint8_t, DW_CFA_def_cfa);
	put(unwind, reg, offset);
}

static void put_saved(struct win_unwind *unwind, const struct push *push)
{
	put(unwind, DW_CFA_offset | dwarf_registers[push->reg], push->depth / 8);
}

/* How many two-byte slots a code takes, or 0 if no prologue of .NET's has it. */
static size_t slots_of(const uint8_t *code)
{
	static const uint8_t slots[16] = {
		[PUSH] = 1, [ALLOCATE_LARGE] = 2, [ALLOCATE_SMALL] = 1, [SET_FRAME] = 1,
		[SAVE] = 2, [SAVE_XMM] = 2,	  [SET_FRAME_LARGE] = 3
	};
	uint8_t operation = code[1] & 15, argument = code[1] >> 4;

	return slots[operation] + (operation == ALLOCATE_LARGE && argument);
}

static int apply(struct frame *frame, const uint8_t *info, const uint8_t *code)
{
	uint8_t operation = code[1] & 15, argument = code[1] >> 4;

	if (operation == PUSH) {
		if (frame->nr_pushes == MAX_PUSHES)
			return -EBADMSG;
		frame->depth += 8;
		frame->pushes[frame->nr_pushes++] = (struct push){ argument, frame->depth };
	} else if (operation == ALLOCATE_SMALL) {
		frame->depth += 8 * (argument + 1ULL);
	} else if (operation == ALLOCATE_LARGE) {
		frame->depth +=
			argument ? load_as(uint32_t, code + 2) : 8ULL * load_as(uint16_t, code + 2);
	} else if (operation == SET_FRAME || operation == SET_FRAME_LARGE) {
		uint64_t above_rsp = 16ULL * (operation == SET_FRAME ? info[3] >> 4U
								     : load_as(uint32_t, code + 2));

		if (above_rsp > frame->depth)
			return -EBADMSG;
		frame->cfa_register = dwarf_registers[info[3] & 15];
		frame->cfa_offset = frame->depth - above_rsp;
	}
	if (frame->cfa_register == DWARF_RSP)
		frame->cfa_offset = frame->depth;
	return 0;
}

/* The codes come last instruction first, each with the offset of its instruction's end. */
static int add_prologue(struct win_unwind *unwind, struct frame *frame, const uint8_t *info,
			uint32_t begin)
{
	const uint8_t *codes[UINT8_MAX], *end = info + win_unwind__info_bytes(info);
	size_t count = 0;

	for (const uint8_t *code = info + WIN_UNWIND_HEADER_BYTES; code < end;) {
		size_t size = 2 * slots_of(code);

		if (!size || size > (size_t)(end - code))
			return -EBADMSG;
		codes[count++] = code;
		code += size;
	}
	while (count--) {
		size_t pushed = frame->nr_pushes;

		if (apply(frame, info, codes[count]))
			return -EBADMSG;
		put_cfa(unwind, begin + codes[count][0], frame->cfa_register, frame->cfa_offset);
		if (frame->nr_pushes > pushed)
			put_saved(unwind, &frame->pushes[pushed]);
	}
	return 0;
}

/* A return, or a tail call. */
static bool leaves(const uint8_t *code, const uint8_t *end)
{
	code += code < end && (*code & 0xf0) == 0x40;
	return code < end && (*code == 0xc3 || *code == 0xe9 || *code == 0xff);
}

static void add_epilogue(struct win_unwind *unwind, const struct frame *frame, uint32_t location)
{
	for (size_t i = frame->nr_pushes; i--;) {
		const struct push *push = &frame->pushes[i];

		if (i == frame->nr_pushes - 1)
			put_cfa(unwind, location, DWARF_RSP, push->depth);
		location += push->reg >= 8 ? 2 : 1;
		put_cfa(unwind, location, DWARF_RSP, push->depth - 8);
		put(unwind, DW_CFA_same_value, dwarf_registers[push->reg]);
	}
	put_cfa(unwind, location + 1, frame->cfa_register, frame->cfa_offset);
	for (size_t i = 0; i < frame->nr_pushes; i++)
		put_saved(unwind, &frame->pushes[i]);
}

/* The format leaves epilogues to be recognised in the code: they pop what the prologue pushed. */
static void add_epilogues(struct win_unwind *unwind, const struct frame *frame, const uint8_t *code,
			  uint32_t end)
{
	uint8_t pops[2 * MAX_PUSHES];
	const uint8_t *at = code + MIN(unwind->location, end);
	size_t size = 0;

	for (size_t i = frame->nr_pushes; i--;) {
		if (frame->pushes[i].reg >= 8)
			pops[size++] = 0x41;
		pops[size++] = 0x58 | (frame->pushes[i].reg & 7);
	}
	for (; size && (at = memmem(at, code + end - at, pops, size)); at += size) {
		if (leaves(at + size, code + end))
			add_epilogue(unwind, frame, at - code);
	}
}

int win_unwind__add(struct win_unwind *unwind, const uint8_t *info, const uint8_t *code,
		    uint32_t begin, uint32_t end)
{
	struct frame frame = { .depth = 8, .cfa_offset = 8, .cfa_register = DWARF_RSP };

	if (begin < unwind->location || begin >= end)
		return -EBADMSG;
	put_cfa(unwind, begin, DWARF_RSP, 8);
	if (add_prologue(unwind, &frame, info, begin))
		return -EBADMSG;
	add_epilogues(unwind, &frame, code, end);
	put_cfa(unwind, end, DWARF_RSP, 8);
	for (size_t i = 0; i < frame.nr_pushes; i++)
		put(unwind, DW_CFA_same_value, dwarf_registers[frame.pushes[i].reg]);
	return 0;
}
