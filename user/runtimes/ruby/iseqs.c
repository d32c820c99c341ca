// SPDX-License-Identifier: BSD-2-Clause
/* The names and the lines of Ruby's bytecode. These offsets are the same from 3.3 to 4.0. */
#include "runtimes/ruby/ruby.h"

#define IMEMO_ISEQ 0x701a

#define BODY_SIZE 0x04
#define BODY_CODE 0x08
#define BODY_PATH 0x40
#define BODY_LABEL 0x50
#define BODY_FIRST_LINE 0x58
#define BODY_LINES 0x70
#define BODY_NR_LINES 0x80
#define BODY_LINE_INDEX 0x88
#define LINE_BYTES 12

/* The index counts the lines' entries up to each word of bytecode: directly for the first words. */
#define NR_DIRECT 54
#define DIRECT_PER_WORD 9
#define DIRECT_BITS 7
#define PART_BITS 9

/* For 512 words of bytecode. A bit is set where an entry begins. */
struct index_block {
	uint32_t count_before;
	uint64_t counts_before_parts;
	uint64_t parts[8];
};

bool ruby__is_iseq(uint64_t flags)
{
	return (flags & RUBY_IMEMO_MASK) == IMEMO_ISEQ;
}

uint64_t ruby__body(struct reader *reader, uint64_t iseq)
{
	return iseq && ruby__is_iseq(reader__pointer(reader, iseq))
		       ? reader__pointer(reader, iseq + RUBY_ISEQ_BODY)
		       : 0;
}

char *ruby__label(struct reader *reader, uint64_t body)
{
	return ruby__string(reader, reader__pointer(reader, body + BODY_LABEL));
}

/* It is a string, or an array of that and the real path. */
char *ruby__path(struct reader *reader, uint64_t body)
{
	uint64_t path = reader__pointer(reader, body + BODY_PATH);

	return ruby__string(reader, ruby__item(reader, path, 0) ?: path);
}

uint32_t ruby__first_line(struct reader *reader, uint64_t body)
{
	return reader__number(reader, body + BODY_FIRST_LINE, sizeof(uint32_t));
}

static uint64_t count_entries(struct reader *reader, uint64_t index, uint64_t position)
{
	struct index_block block;
	size_t part;

	if (position < NR_DIRECT)
		return reader__pointer(reader, index + position / DIRECT_PER_WORD * 8) >>
			       position % DIRECT_PER_WORD * DIRECT_BITS &
		       ((1U << DIRECT_BITS) - 1);
	position -= NR_DIRECT;
	reader__copy(reader,
		     index + NR_DIRECT / DIRECT_PER_WORD * 8 + position / 512 * sizeof(block),
		     &block, sizeof(block));
	part = position % 512 / 64;
	return block.count_before +
	       (part ? block.counts_before_parts >> (part - 1) * PART_BITS & ((1U << PART_BITS) - 1)
		     : 0) +
	       __builtin_popcountll(block.parts[part] << (63 - position % 64));
}

uint32_t ruby__line(struct reader *reader, uint64_t body, uint64_t pc)
{
	uint64_t offset = pc - reader__pointer(reader, body + BODY_CODE), position = offset / 8;
	uint64_t count = reader__number(reader, body + BODY_NR_LINES, sizeof(uint32_t)), entry = 1;

	if (offset % 8 || position > reader__number(reader, body + BODY_SIZE, sizeof(uint32_t)))
		return 0;
	/* Ruby's own backtraces step back twice. */
	if (count > 1)
		entry = count_entries(reader, reader__pointer(reader, body + BODY_LINE_INDEX),
				      position - MIN(position, 2));
	if (!entry || entry > count)
		return 0;
	return reader__number(reader,
			      reader__pointer(reader, body + BODY_LINES) + (entry - 1) * LINE_BYTES,
			      sizeof(uint32_t));
}
