/* SPDX-License-Identifier: BSD-2-Clause */
/* The JVM's compressed streams of numbers, read from the target. */
#ifndef JITSNOOP_HOTSPOT_STREAM_H
#define JITSNOOP_HOTSPOT_STREAM_H

#include "runtimes/hotspot/layout.h"

#define VARINT_BYTES 5
#define VARINT_FIRST_CONTINUED 192
/* From this version on, no byte of a varint is 0. */
#define FIRST_WITHOUT_ZEROS 20

struct stream {
	const struct layout *layout;
	struct reader *reader;
	uint64_t at;
};

static inline uint8_t stream__byte(struct stream *stream)
{
	return reader__number(stream->reader, stream->at++, 1);
}

static inline uint32_t stream__unsigned(struct stream *stream)
{
	uint32_t excluded = stream->layout->version >= FIRST_WITHOUT_ZEROS, sum = 0;

	for (int i = 0; i < VARINT_BYTES; i++) {
		uint8_t byte = stream__byte(stream);

		sum += (byte - excluded) << 6 * i;
		if (byte < VARINT_FIRST_CONTINUED)
			break;
	}
	return sum;
}

static inline uint32_t stream__signed(struct stream *stream)
{
	uint32_t zigzag = stream__unsigned(stream);

	return zigzag >> 1 ^ -(zigzag & 1);
}

#endif
