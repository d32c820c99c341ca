// SPDX-License-Identifier: BSD-2-Clause
/*
 * A translation is a row of operations, each an opcode and some varints. To save room it may name
 * an earlier one as its basis, and leave out the operations that are equal in both.
 */
#include "runtimes/v8/translations.h"

#include "runtimes/v8/varint.h"

#define MAX_STEPS (1U << 22)
#define MAX_OPERANDS 8
/* The first opcodes begin JavaScript frames: those of bytecode, and then those of builtins. */
#define NR_BYTECODE_FRAME_OPCODES 2
#define NR_JS_FRAME_OPCODES 4

enum {
	BEGIN_BASIS_DISTANCE,
	BEGIN_NR_FRAMES,
	BEGIN_NR_JS_FRAMES
};
enum {
	FRAME_BYTECODE_OFFSET,
	FRAME_LITERAL
};

struct operation {
	uint8_t opcode;
	uint32_t operands[MAX_OPERANDS];
};

struct cursor {
	const bytes_t *operand_counts;
	struct v8_unpacker own, basis;
	uint32_t nr_equal; /* the next operations that are the basis's */
};

static size_t nr_opcodes(const struct cursor *cursor)
{
	return cursor->operand_counts->count / sizeof(int32_t);
}

static struct operation unpack(const struct cursor *cursor, struct v8_unpacker *from)
{
	struct operation operation = { v8_unpacker__byte(from) };
	uint32_t count = 0;

	if (operation.opcode < nr_opcodes(cursor))
		count = load_as(uint32_t,
				cursor->operand_counts->items + operation.opcode * sizeof(count));
	for (uint32_t i = 0; i < MIN(count, MAX_OPERANDS); i++)
		operation.operands[i] = v8_unpacker__varint(from);
	return operation;
}

/* The last opcode has the number of equal operations as its operand. Any above it is one itself. */
static struct operation next_operation(struct cursor *cursor)
{
	struct operation own, theirs = unpack(cursor, &cursor->basis);
	size_t count = nr_opcodes(cursor);

	if (!cursor->nr_equal) {
		own = unpack(cursor, &cursor->own);
		if (own.opcode < count - 1)
			return own;
		cursor->nr_equal = own.opcode < count ? own.operands[0] : own.opcode - count;
	}
	cursor->own.failed |= cursor->basis.failed || !cursor->nr_equal;
	cursor->nr_equal -= !cursor->own.failed;
	return theirs;
}

/* The sign is the lowest bit. */
static int32_t signed_operand(const struct operation *operation, size_t index)
{
	int32_t magnitude = (int32_t)(operation->operands[index] >> 1);

	return operation->operands[index] & 1 ? -magnitude : magnitude;
}

bool v8_translations__read_frames(struct v8_translations *translations, size_t offset,
				  v8_translated_frames_t *frames)
{
	struct cursor cursor = { translations->operand_counts, { &translations->table, offset } };
	struct operation begin = unpack(&cursor, &cursor.own);
	size_t distance = begin.operands[BEGIN_BASIS_DISTANCE];
	int32_t left = signed_operand(&begin, BEGIN_NR_JS_FRAMES);

	cursor.basis = (struct v8_unpacker){ &translations->table, offset - distance, !distance };
	unpack(&cursor, &cursor.basis);
	while (left > 0 && !cursor.own.failed && translations->nr_steps++ < MAX_STEPS) {
		struct operation operation = next_operation(&cursor);

		left -= operation.opcode < NR_JS_FRAME_OPCODES;
		if (operation.opcode < NR_BYTECODE_FRAME_OPCODES)
			*vec_add(frames) = (struct v8_translated_frame){
				signed_operand(&operation, FRAME_BYTECODE_OFFSET),
				signed_operand(&operation, FRAME_LITERAL),
			};
	}
	return !left && !cursor.own.failed;
}
