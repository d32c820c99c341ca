// SPDX-License-Identifier: BSD-2-Clause
/* Ruby's strings and arrays. Short ones lie in the object itself. */
#include "runtimes/ruby/ruby.h"

#define MAX_STRING_BYTES 4096
#define STRING_IS_APART (1U << 13)
#define ARRAY_IS_EMBEDDED (1U << 13)
#define EMBEDDED_LENGTH(flags) ((flags) >> 15 & 0x7f)

struct object {
	uint64_t flags, class;
	uint64_t words[3];
};

char *ruby__string(struct reader *reader, uint64_t address)
{
	__cleanup_free char *text = NULL;
	struct object string;
	size_t length;

	if (reader__read(reader, address, &string, sizeof(string)) ||
	    RUBY_TYPE(string.flags) != RUBY_TYPE_STRING)
		return NULL;
	length = MIN(string.words[0], MAX_STRING_BYTES);
	text = xcalloc(length + 1, 1);
	address = string.flags & STRING_IS_APART ? string.words[1]
						 : address + offsetof(struct object, words[1]);
	return reader__read(reader, address, text, length) ? NULL : take(text, NULL);
}

uint64_t ruby__item(struct reader *reader, uint64_t address, uint64_t index)
{
	struct object array;
	uint64_t items = address + offsetof(struct object, words), length;

	if (reader__read(reader, address, &array, sizeof(array)) ||
	    RUBY_TYPE(array.flags) != RUBY_TYPE_ARRAY)
		return 0;
	length = EMBEDDED_LENGTH(array.flags);
	if (!(array.flags & ARRAY_IS_EMBEDDED)) {
		length = array.words[0];
		items = array.words[2];
	}
	return index < length ? reader__pointer(reader, items + index * sizeof(uint64_t)) : 0;
}
