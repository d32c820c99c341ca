// SPDX-License-Identifier: BSD-2-Clause
#include "runtimes/cpython/objects.h"

#include "runtimes/spelling.h"

#define MAX_CHARACTERS 4096
#define STRING_IS_COMPACT 0x20
#define STRING_IS_ASCII 0x40

/* How a PyASCIIObject begins. */
struct string {
	uint64_t head[2];
	uint64_t length;
	uint64_t hash;
	uint64_t state;
};

uint64_t python__pointer(struct jit *jit, uint64_t address)
{
	uint64_t pointer;

	return jit_read(jit, address, &pointer, sizeof(pointer)) ? 0 : pointer;
}

/* Each of its characters takes one, two or four bytes. */
char *python__string(struct jit *jit, const struct python_offsets *offsets, uint64_t address)
{
	uint8_t data[MAX_CHARACTERS * sizeof(uint32_t)];
	uint64_t width, length;
	struct string string;
	bytes_t text = {};

	if (jit_read(jit, address, &string, sizeof(string)))
		return NULL;
	width = string.state >> 2 & 7;
	length = MIN(string.length, MAX_CHARACTERS);
	address += string.state & STRING_IS_ASCII ? offsets->ascii_text : offsets->other_text;
	if (!(string.state & STRING_IS_COMPACT) || (width != 1 && width != 2 && width != 4) ||
	    jit_read(jit, address, data, length * width))
		return NULL;
	for (size_t i = 0; i < length; i++) {
		uint32_t character = 0;

		memcpy(&character, data + i * width, width);
		spelling__put_character(&text, character);
	}
	return spelling__finish(&text);
}

char *python__spell(const char *qualified_name, const char *file)
{
	return qualified_name && file ? xasprintf(NAME_PREFIX "%s:%s", qualified_name, file) : NULL;
}
