// SPDX-License-Identifier: BSD-2-Clause
#include "runtimes/spelling.h"

void spelling__put(bytes_t *text, const char *string)
{
	bytes__append(text, string, strlen(string));
}

void spelling__put_character(bytes_t *text, uint32_t character)
{
	static const uint8_t leads[] = { 0x00, 0xc0, 0xe0, 0xf0 };
	int more = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);

	/* It would end the name. This is how other control characters get escaped. */
	if (!character) {
		spelling__put(text, "\\x00");
		return;
	}
	*vec_add(text) = leads[more] | character >> (6 * more);
	while (more--)
		*vec_add(text) = 0x80 | (character >> (6 * more) & 0x3f);
}

char *spelling__finish(bytes_t *text)
{
	*vec_add(text) = '\0';
	return (char *)take(*text, (bytes_t){}).items;
}

uint32_t spelling__join_surrogates(uint32_t first, uint32_t second)
{
	if ((first & 0xfc00) != 0xd800 || (second & 0xfc00) != 0xdc00)
		return 0;
	return 0x10000 + ((first & 0x3ff) << 10 | (second & 0x3ff));
}

void spelling__cut_number(char *name, char separator)
{
	char *last = strrchr(name, separator);

	if (last && last[1] && !last[1 + strspn(last + 1, "0123456789")])
		*last = '\0';
}
