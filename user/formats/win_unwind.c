// SPDX-License-Identifier: BSD-2-Clause
#include "formats/win_unwind.h"
#include "arch/x86_64/x86_64.h"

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
static const uint8_t dwarf_registers[16] = { X86_RAX, X86_RCX, X86_RDX, X86_RBX, X86_RSP, X86_RBP,
					     X86_RSI, X86_RDI, X86_R8,	X86_R9,	 X86_R10, X86_R11,
					     X86_R12, X86_R13, X86_R14, X86_R15 };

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

static void put_cfa(struct win_unwind *unwind, uint32_t location, uint8_t reg, uint64_t offset)
{
	cfi_writer__advance(&unwind->writer, location);
	cfi_writer__set_cfa(&unwind->writer, (struct cfi_place)CFI_PLUS(reg, (int32_t)offset));
}

static void put_saved(struct win_unwind *unwind, const struct push *push)
{
	cfi_writer__set_register(&unwind->writer, dwarf_registers[push->reg],
				 (struct cfi_place)CFI_SAVED((int32_t)push->depth));
}

static void put_restored(struct win_unwind *unwind, const struct push *push)
{
	cfi_writer__set_register(&unwind->writer, dwarf_registers[push->reg],
				 (struct cfi_place){ CFI_AS_AT_ENTRY });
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
	if (frame->cfa_register == X86_RSP)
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
			put_cfa(unwind, location, X86_RSP, push->depth);
		location += push->reg >= 8 ? 2 : 1;
		put_cfa(unwind, location, X86_RSP, push->depth - 8);
		put_restored(unwind, push);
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
	const uint8_t *at = code + MIN(unwind->writer.offset, end);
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
	struct frame frame = { .depth = 8, .cfa_offset = 8, .cfa_register = X86_RSP };

	if (begin < unwind->writer.offset || begin >= end)
		return -EBADMSG;
	if (!unwind->cfi.count)
		cfi_writer__init(&unwind->writer, &unwind->cfi);
	put_cfa(unwind, begin, X86_RSP, 8);
	if (add_prologue(unwind, &frame, info, begin))
		return -EBADMSG;
	add_epilogues(unwind, &frame, code, end);
	put_cfa(unwind, end, X86_RSP, 8);
	for (size_t i = 0; i < frame.nr_pushes; i++)
		put_restored(unwind, &frame.pushes[i]);
	return 0;
}
