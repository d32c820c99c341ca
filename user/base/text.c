// SPDX-License-Identifier: BSD-2-Clause
#include "base/text.h"

#include <fnmatch.h>
#include <unictype.h>
#include <unistr.h>

#include "base/util.h"

/* The bidirectional overrides count as printable, but rearrange the rest of the line. */
static bool is_inert(ucs4_t c)
{
	return uc_is_print(c) && !(c >= 0x202a && c <= 0x202e) && !(c >= 0x2066 && c <= 0x2069);
}

/* libunistring needs no locale files, which a container may lack. */
static char *escape(const char *string, size_t limit)
{
	bytes_t out = {};

	while (*string) {
		char hex[5];
		ucs4_t c;
		int length = u8_strmbtouc(&c, (const uint8_t *)string);
		bool inert = length > 0 && is_inert(c);

		if (out.count + (inert ? (size_t)length : 4) > limit) {
			bytes__append(&out, "...", 3);
			break;
		}
		if (inert)
			bytes__append(&out, string, length);
		else
			bytes__append(&out, hex, sprintf(hex, "\\x%02x", (uint8_t)*string));
		string += inert ? length : 1;
	}
	bytes__append(&out, "", 1);
	return (char *)out.items;
}

char *text__clean(const char *string, size_t limit)
{
	size_t length = 0;

	while (length < limit && string[length] >= ' ' && string[length] <= '~')
		length++;
	return string[length] ? escape(string, limit) : xmemdup(string, length + 1);
}

char *text__quote(const char *string)
{
	static const char plain[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_+,-./:@";
	bytes_t out = {};

	if (*string && !string[strspn(string, plain)])
		return xstrdup(string);
	bytes__append(&out, "'", 1);
	for (; *string; string++) {
		if (*string == '\'')
			bytes__append(&out, "'\\'", 3);
		bytes__append(&out, string, 1);
	}
	bytes__append(&out, "'", 2);
	return (char *)out.items;
}

bool text__matches(const char *name, const char *pattern)
{
	return !strcmp(pattern, name) || !fnmatch(pattern, name, 0);
}
