// SPDX-License-Identifier: BSD-2-Clause
#include "runtimes/probe_spec.h"

enum key {
	KEY_ADDR,
	KEY_SIZE,
	KEY_END,
	KEY_NAME,
	KEY_NAMELEN,
	KEY_FREE,
	KEY_FROM,
	KEY_TO,
	NR_KEYS
};

#define HAS(key) (1U << KEY_##key)

static char *const keys[NR_KEYS + 1] = {
	[KEY_ADDR] = "addr",	   [KEY_SIZE] = "size", [KEY_END] = "end",   [KEY_NAME] = "name",
	[KEY_NAMELEN] = "namelen", [KEY_FREE] = "free", [KEY_FROM] = "from", [KEY_TO] = "to",
};

struct spec {
	unsigned int given;
	struct jit_operand operands[NR_KEYS];
};

static bool skip(char **text, const char *word)
{
	bool found = starts_with(*text, word);

	*text += found ? strlen(word) : 0;
	return found;
}

static bool parse_offset(char **text, int32_t *offset)
{
	const char *start = *text;
	long long value = strtoll(start, text, 0);

	*offset = (int32_t)value;
	return *text != start && value == *offset;
}

static bool parse_base(char **text, struct jit_operand *operand)
{
	static const char *const bases[] = {
		[JIT_ARG1] = "arg1", [JIT_ARG2] = "arg2", [JIT_ARG3] = "arg3", [JIT_ARG4] = "arg4",
		[JIT_ARG5] = "arg5", [JIT_ARG6] = "arg6", [JIT_STACK] = "sp",
	};

	for (size_t base = JIT_ARG1; base < ARRAY_SIZE(bases) && !operand->base; base++)
		operand->base = skip(text, bases[base]) ? base : 0;
	return operand->base;
}

static bool parse_width(const char *text, struct jit_operand *operand)
{
	static const char *const types[] = { ":u8", ":u16", ":u32", ":u64" };

	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		if (!strcmp(text, types[i])) {
			operand->width = 1U << i;
			return true;
		}
	}
	return !*text;
}

/* As in a kprobe event, +8(+16(arg1)) is the word at offset 8 of the pointer at arg1 + 16. */
static bool parse_operand(char *text, struct jit_operand *operand)
{
	int32_t outer_first[JIT_MAX_LOADS];
	size_t loads = 0;

	while (!parse_base(&text, operand)) {
		if (loads == JIT_MAX_LOADS || !parse_offset(&text, &outer_first[loads++]))
			return false;
		if (!skip(&text, "(")) {
			operand->offsets[0] = outer_first[0];
			return loads == 1 && !*text && outer_first[0] > 0;
		}
	}
	for (; loads; loads--) {
		operand->offsets[operand->loads++] = outer_first[loads - 1];
		if (!skip(&text, ")"))
			return false;
	}
	return parse_width(text, operand);
}

static char *parse_fields(char *text, struct spec *spec)
{
	while (*text) {
		char *value;
		int key = getsubopt(&text, keys, &value);

		if (key < 0)
			return xasprintf(
				"'%s' is none of addr=, size=, end=, name=, namelen=, free=, from= and to=",
				value);
		if (spec->given & (1U << key))
			return xasprintf("%s= is given twice", keys[key]);
		spec->given |= 1U << key;
		/* A 32-bit argument leaves junk in the rest of its register. */
		if (key == KEY_SIZE || key == KEY_NAMELEN)
			spec->operands[key].width = sizeof(uint32_t);
		if (!value || !parse_operand(value, &spec->operands[key]))
			return xasprintf(
				"%s= takes arg1 to arg6, a positive number, or up to %d loads such as +8(arg1):u32",
				keys[key], JIT_MAX_LOADS);
	}
	return NULL;
}

static bool is_complete(unsigned int given)
{
	unsigned int extent = given & (HAS(SIZE) | HAS(END)), rest = given & ~extent;

	if (extent == (HAS(SIZE) | HAS(END)))
		return false;
	if ((rest & ~HAS(NAMELEN)) == (HAS(ADDR) | HAS(NAME)))
		return extent;
	return rest == HAS(FREE) || given == (HAS(FROM) | HAS(TO));
}

static void make_capture(const struct spec *spec, struct jit_field *fields)
{
	static const enum spec_field places[NR_KEYS] = {
		[KEY_ADDR] = SPEC_ADDRESS, [KEY_FREE] = SPEC_ADDRESS, [KEY_FROM] = SPEC_ADDRESS,
		[KEY_SIZE] = SPEC_SIZE,	   [KEY_END] = SPEC_END,      [KEY_TO] = SPEC_TO,
	};
	const struct jit_operand *operands = spec->operands;

	for (int key = 0; key < NR_KEYS; key++) {
		if (spec->given & ~(HAS(NAME) | HAS(NAMELEN)) & (1U << key))
			fields[places[key]] = (struct jit_field){ JIT_FIELD_VALUE, operands[key] };
	}
	if (!(spec->given & HAS(NAME)))
		return;
	fields[SPEC_NAME] = (struct jit_field){
		spec->given & HAS(NAMELEN) ? JIT_FIELD_BUFFER : JIT_FIELD_STRING,
		operands[KEY_NAME],
		operands[KEY_NAMELEN],
	};
	if (spec->given & HAS(SIZE))
		fields[SPEC_CODE] = (struct jit_field){ JIT_FIELD_BUFFER, operands[KEY_ADDR],
							operands[KEY_SIZE] };
}

char *probe_spec__parse(const char *text, struct jit_probe *probe)
{
	__cleanup_free char *symbol = xstrdup(text);
	char *fields = strchr(symbol, ':'), *problem;
	struct spec spec = {};

	if (!fields || fields == symbol)
		return xstrdup("write it as SYMBOL:addr=arg1,size=arg2,name=arg3");
	*fields++ = '\0';
	if (*fields == ':')
		return xstrdup("give a C++ symbol in its mangled form, as nm prints it");
	problem = parse_fields(fields, &spec);
	if (problem)
		return problem;
	if (!is_complete(spec.given))
		return xstrdup(
			"a load takes addr=, name= and either size= or end=; an unload takes free=; a move takes from= and to=");
	*probe = (struct jit_probe){ .symbol = take(symbol, NULL) };
	make_capture(&spec, probe->capture.fields);
	return NULL;
}
