// SPDX-License-Identifier: BSD-2-Clause
/*
 * The table of safepoints follows the instructions. Its header has the number of entries and then
 * the widths of their fields: the return address, the deoptimisation's index and its exit, and
 * what only the collector needs.
 */
#include "runtimes/v8/lines.h"

#define MAX_SAFEPOINTS (1U << 18)
#define HAS_DEOPT_DATA 1

enum width {
	WIDTH_REGISTERS,
	WIDTH_OFFSET,
	WIDTH_INDEX
};

static size_t width_of(uint32_t widths, enum width which)
{
	return MIN(widths >> (1 + 3 * which) & 7, sizeof(uint32_t));
}

bool v8_safepoints__read(v8_safepoints_t *safepoints, const struct v8_lines *lines,
			 struct v8_safepoint_format format)
{
	const struct v8_code *code = &lines->current.code;
	struct v8_heap *heap = lines->heap;
	uint64_t table = code->start + code->size, at = table + format.header_bytes;
	uint32_t count = v8_load(heap, table + heap->layout->safepoints_count, 4);
	uint32_t widths = v8_load(heap, table + heap->layout->safepoints_count + 4, 4);
	size_t offset_bytes = width_of(widths, WIDTH_OFFSET);
	size_t index_bytes = width_of(widths, WIDTH_INDEX);
	struct v8_safepoint last = {};

	if (count > MAX_SAFEPOINTS)
		return false;
	for (uint32_t i = 0; widths & HAS_DEOPT_DATA && i < count && !heap->failed; i++) {
		/* The last two are stored plus 1, so that 0 is none. */
		struct v8_safepoint next = {
			.returns_to = v8_load(heap, at, offset_bytes),
			.deopt_index = v8_load(heap, at + offset_bytes, index_bytes) - 1,
			.diverted_to =
				v8_load(heap, at + offset_bytes + index_bytes, offset_bytes) - 1,
		};

		at += 2 * offset_bytes + index_bytes + format.extra_bytes +
		      width_of(widths, WIDTH_REGISTERS);
		if (next.deopt_index == UINT32_MAX)
			continue;
		if (next.returns_to <= last.returns_to || next.diverted_to <= last.diverted_to ||
		    next.returns_to > next.diverted_to || next.diverted_to >= code->size)
			return false;
		*vec_add(safepoints) = last = next;
	}
	return !heap->failed;
}
