/* SPDX-License-Identifier: BSD-2-Clause */
/* Writes DWARF's variable-length integers. */
#ifndef JITSNOOP_LEB128_H
#define JITSNOOP_LEB128_H

#include "base/util.h"

static inline void bytes__put_uleb128(bytes_t *out, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		bytes__put(out, uint8_t, value | 0x80);
	bytes__put(out, uint8_t, value);
}

static inline void bytes__put_sleb128(bytes_t *out, int64_t value)
{
	for (; value < -0x40 || value >= 0x40; value >>= 7)
		bytes__put(out, uint8_t, value | 0x80);
	bytes__put(out, uint8_t, value & 0x7f);
}

#endif
