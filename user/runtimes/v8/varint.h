/* SPDX-License-Identifier: BSD-2-Clause */
/* Reads the numbers that V8's tables are packed into. */
#ifndef JITSNOOP_V8_VARINT_H
#define JITSNOOP_V8_VARINT_H

#include "base/util.h"

/* Past the end there are zeros, and `failed` is set. */
struct v8_unpacker {
	const bytes_t *table;
	size_t at;
	bool failed;
};

static inline bool v8_unpacker__has_more(const struct v8_unpacker *unpacker)
{
	return !unpacker->failed && unpacker->at < unpacker->table->count;
}

static inline uint8_t v8_unpacker__byte(struct v8_unpacker *unpacker)
{
	unpacker->failed = !v8_unpacker__has_more(unpacker);
	return unpacker->failed ? 0 : unpacker->table->items[unpacker->at++];
}

/* Seven bits to a byte, the lowest first. */
static inline uint64_t v8_unpacker__varint(struct v8_unpacker *unpacker)
{
	uint64_t value = 0;

	for (unsigned int shift = 0; shift < 64; shift += 7) {
		uint8_t byte = v8_unpacker__byte(unpacker);

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (!(byte & 0x80))
			return value;
	}
	unpacker->failed = true;
	return 0;
}

#endif
