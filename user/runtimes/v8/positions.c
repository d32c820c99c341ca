// SPDX-License-Identifier: BSD-2-Clause
/* An entry is two differences from the one before: of the offset, and of the SourcePosition. */
#include "runtimes/v8/positions.h"

#include "base/search.h"
#include "runtimes/v8/varint.h"

#define IS_EXTERNAL 1 /* a line of V8's own source */
#define SCRIPT_BITS 30
#define INLINING_BITS 16

struct v8_position v8_position__unpack(uint64_t packed)
{
	uint32_t in_script = (packed >> 1 & ((1U << SCRIPT_BITS) - 1)) - 1;

	return (struct v8_position){
		.in_script = packed & IS_EXTERNAL ? V8_NO_POSITION : in_script,
		.inlining = packed >> (1 + SCRIPT_BITS) & ((1U << INLINING_BITS) - 1),
	};
}

bool v8_positions__parse(v8_positions_t *positions, const bytes_t *table, unsigned int more_flags)
{
	struct v8_unpacker unpacker = { table };
	int64_t offset = V8_ENTRY_OFFSET;
	uint64_t packed = 0;

	while (v8_unpacker__has_more(&unpacker)) {
		/* The first has flags in its lowest bits, and the second its sign. */
		uint64_t step = v8_unpacker__varint(&unpacker) >> (1 + more_flags);
		uint64_t change = v8_unpacker__varint(&unpacker);
		struct v8_position position;

		if (step > INT32_MAX || offset + (int64_t)step > INT32_MAX)
			return false;
		offset += (int64_t)step;
		packed += change >> 1 ^ -(change & 1);
		position = v8_position__unpack(packed);
		position.offset = (int32_t)offset;
		*vec_add(positions) = position;
	}
	return !unpacker.failed;
}

const struct v8_position *v8_positions__find(const v8_positions_t *positions, int64_t offset)
{
	size_t count = vec_count_leading(position, positions, position->offset <= offset);

	return count ? &positions->items[count - 1] : NULL;
}
