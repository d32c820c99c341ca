// SPDX-License-Identifier: BSD-2-Clause
/* An entry's first byte, alone in having its top bit set, holds a kind and a length. */
#include "runtimes/cpython/lines.h"

#include "base/search.h"

#define STARTS_ENTRY 0x80
#define VARINT_BITS 6
#define VARINT_GOES_ON (1 << VARINT_BITS)

/* The kinds below these stay on the line. */
enum {
	KIND_SAME_LINE = 10, /* the next two go on by one line, and by two */
	KIND_NO_COLUMNS = 13,
	KIND_LONG,
	KIND_NO_LINE,
};

/* The sign is its lowest bit. */
static uint32_t signed_varint(const uint8_t *at, const uint8_t *end)
{
	uint32_t value = 0;

	for (int shift = 0; at < end && shift < 32; shift += VARINT_BITS) {
		value |= (uint32_t)(*at % VARINT_GOES_ON) << shift;
		if (!(*at++ & VARINT_GOES_ON))
			break;
	}
	return value & 1 ? -(value >> 1) : value >> 1;
}

static void extend(python_lines_t *lines, uint32_t end, uint32_t line)
{
	if (!lines->count || lines->items[lines->count - 1].line != line)
		vec_add(lines)->line = line;
	lines->items[lines->count - 1].end = end;
}

void python_lines__decode(python_lines_t *lines, const uint8_t *table, size_t size,
			  uint32_t first_line)
{
	uint32_t line = first_line, end = 0;

	for (size_t i = 0; i < size; i++) {
		int kind = table[i] >> 3 & 0xf;

		if (!(table[i] & STARTS_ENTRY))
			continue;
		if (kind == KIND_NO_COLUMNS || kind == KIND_LONG)
			line += signed_varint(table + i + 1, table + size);
		else if (kind > KIND_SAME_LINE && kind < KIND_NO_COLUMNS)
			line += kind - KIND_SAME_LINE;
		end += (table[i] & 7) + 1;
		extend(lines, end, kind == KIND_NO_LINE || line > INT32_MAX ? 0 : line);
	}
}

uint32_t python_lines__find(const python_lines_t *lines, uint64_t unit)
{
	size_t index = vec_count_leading(run, lines, run->end <= unit);

	return index < lines->count ? lines->items[index].line : 0;
}
