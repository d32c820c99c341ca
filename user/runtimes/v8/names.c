// SPDX-License-Identifier: BSD-2-Clause
/* The names of functions, as V8's own perf map spells them. */
#include "runtimes/spelling.h"
#include "runtimes/v8/v8.h"

#define JS_PREFIX "JS:"

char *v8__js_name(const char *mark, const char *name, const char *script_name,
		  const struct v8_place *place)
{
	if (!place)
		return xasprintf(JS_PREFIX "%s%s %s", mark, name, script_name);
	return xasprintf(JS_PREFIX "%s%s %s:%d:%d", mark, name, script_name, place->line,
			 place->column);
}

char *v8__regexp_name(const struct v8 *v8, const char *source, uint32_t flags)
{
	static const char by_bit[] = "gimyusldv", in_order[] = "dgilmsuvy";
	char letters[sizeof(in_order)] = "", *next = letters;

	if (!v8->layout.regexp_flags)
		return xasprintf("RegExp:%s", source);
	for (const char *letter = in_order; *letter; letter++) {
		if (flags >> (strchr(by_bit, *letter) - by_bit) & 1)
			*next++ = *letter;
	}
	return xasprintf("RegExp.> src: '%s' flags: '%s'", source, letters);
}

char v8__tier_mark(const char *name)
{
	const char *mark = starts_with(name, JS_PREFIX) ? name + strlen(JS_PREFIX) : "";

	return *(strchr("~^+*", *mark) ?: "");
}

static char *find_mark(char *name)
{
	return v8__tier_mark(name) ? name + strlen(JS_PREFIX) : NULL;
}

void v8__strip_tier(char *name)
{
	char *mark = find_mark(name), *rest;

	if (mark) {
		rest = mark + 1 + (mark[1] == '\'');
		memmove(mark, rest, strlen(rest) + 1);
	} else if (starts_with(name, JS_PREFIX) && (rest = strrchr(name, '-')) &&
		   (!strcmp(rest, "-liftoff") || !strcmp(rest, "-turbofan"))) {
		*rest = '\0';
	}
}

void v8__stable_name(char *name)
{
	char *mark = find_mark(name);

	v8__strip_tier(name);
	if (mark) {
		spelling__cut_number(mark, ':');
		spelling__cut_number(mark, ':');
	}
}
