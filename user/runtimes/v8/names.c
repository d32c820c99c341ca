// SPDX-License-Identifier: BSD-2-Clause
/* The names of functions, as V8's own perf map spells them. */
#include "runtimes/spelling.h"
#include "runtimes/v8/v8.h"

#define JS_PREFIX "JS:"
/* V8 10 has these in place of that, and gives no column. */
#define OLD_SPARKPLUG_PREFIX "Function:"
#define OLD_PREFIX "LazyCompile:"

char *v8__js_name(const struct v8 *v8, const char *mark, const char *name, const char *script_name,
		  const struct v8_place *place)
{
	bool is_old = v8->layout.is_code_its_stream;
	const char *prefix = !is_old ? JS_PREFIX : *mark == '^' ? OLD_SPARKPLUG_PREFIX : OLD_PREFIX;

	if (!place)
		return xasprintf("%s%s%s %s", prefix, mark, name, script_name);
	if (is_old)
		return xasprintf("%s%s%s %s:%d", prefix, mark, name, script_name, place->line);
	return xasprintf("%s%s%s %s:%d:%d", prefix, mark, name, script_name, place->line,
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
	return xasprintf("RegExp.%c src: '%s' flags: '%s'", v8->layout.regexp_mark, source,
			 letters);
}

/* Where the name has its tier's mark, or 0. */
static size_t find_mark(const char *name)
{
	size_t at = strcspn(name, ":") + 1;

	if (!starts_with(name, JS_PREFIX) && !starts_with(name, OLD_PREFIX) &&
	    !starts_with(name, OLD_SPARKPLUG_PREFIX))
		return 0;
	at += name[at] == V8_OSR_MARK && (name[at + 1] == '+' || name[at + 1] == '*');
	return name[at] && strchr("~^+*", name[at]) ? at : 0;
}

char v8__tier_mark(const char *name)
{
	return *(find_mark(name) ? name + find_mark(name) : "");
}

void v8__strip_tier(char *name)
{
	size_t mark = find_mark(name);
	char *rest;

	if (mark) {
		rest = name + mark + 1 + (name[mark + 1] == '\'');
		memmove(mempcpy(name, JS_PREFIX, strlen(JS_PREFIX)), rest, strlen(rest) + 1);
	} else if (starts_with(name, JS_PREFIX) && (rest = strrchr(name, '-')) &&
		   (!strcmp(rest, "-liftoff") || !strcmp(rest, "-turbofan"))) {
		*rest = '\0';
	}
}

void v8__stable_name(char *name)
{
	size_t numbers = !find_mark(name) ? 0 : starts_with(name, JS_PREFIX) ? 2 : 1;

	v8__strip_tier(name);
	while (numbers--)
		spelling__cut_number(name, ':');
}
