// SPDX-License-Identifier: BSD-2-Clause
/* Hands functions to the core, named as V8's own perf map names them. */
#include "runtimes/known.h"
#include "runtimes/spelling.h"
#include "runtimes/v8/frames.h"
#include "runtimes/v8/v8.h"

#define JS_PREFIX "JS:"

static const struct js_tier {
	const char *word;
	char mark;
} js_tiers[] = {
	{ "sparkplug", '^' },
	[V8_MAGLEV_AFTER_SPARKPLUG] = { "maglev", '+' },
	[V8_TURBOFAN_AFTER_SPARKPLUG] = { "turbofan", '*' },
};

static const struct js_tier *js_tier_of(const struct v8 *v8, const struct v8_code *code)
{
	uint32_t index = (code->flags & V8_KIND_MASK) - v8->layout.sparkplug_kind;

	return index < ARRAY_SIZE(js_tiers) ? &js_tiers[index] : NULL;
}

void v8__report(struct v8 *v8, const struct jit_code *given)
{
	__cleanup_free void *bytes = NULL;
	__cleanup_vec bytes_t cfi = {};
	struct jit_code code = *given;

	if (!code.size || code.size > JIT_MAX_CODE_BYTES)
		return;
	if (!code.bytes && !(v8->walking && function__is_known(v8->jit, &code))) {
		bytes = xrealloc(NULL, code.size);
		code.bytes = jit_read(v8->jit, code.start, bytes, code.size) ? NULL : bytes;
	}
	if (code.bytes && !code.cfi) {
		v8_frames__describe(&cfi, code.bytes, code.size);
		code.cfi = cfi.items;
		code.cfi_size = cfi.count;
	}
	code.time_ns = v8->walking ? v8->valid_from_ns : 0;
	jit_load(v8->jit, &code);
}

void v8__report_unnamed(struct v8 *v8, const struct v8_code *code, const void *bytes)
{
	const struct js_tier *js = js_tier_of(v8, code);
	uint32_t kind = code->flags & V8_KIND_MASK;
	struct jit_code function = {
		.start = code->start,
		.size = code->size,
		.name = "Stub:js-to-wasm",
		.tier = kind == V8_KIND_REGEXP ? "regexp" : JIT_TIER_STUB,
		.bytes = bytes,
	};
	__cleanup_free char *label = NULL;

	if (js)
		function.tier = js->word;
	if (kind != V8_KIND_JS_TO_WASM) {
		function.name = label = xasprintf("[jit v8 %s]", function.tier);
		function.flags = JIT_CODE_UNNAMED;
		v8->unnamed += v8->walking;
	}
	v8__report(v8, &function);
}

bool v8__report_js(struct v8 *v8, const struct v8_js_function *function)
{
	const struct js_tier *tier = js_tier_of(v8, &function->code);
	struct jit_line line = { .file = function->script_name };
	__cleanup_free char *name = NULL;
	char place[sizeof(":-2147483648:-2147483648")] = "";
	uint32_t column = 0;
	int err = v8__locate(v8, function, &line.line, &column);

	/* A probe's strings are right whatever has happened since. A walk's may be leftovers. */
	if (!tier || (err == -ESTALE && v8->walking)) {
		v8__report_unnamed(v8, &function->code, function->bytes);
		return !tier;
	}
	if (!err)
		sprintf(place, ":%d:%d", (int)line.line, (int)column);
	name = xasprintf(JS_PREFIX "%c%s%s %s%s", tier->mark,
			 function->code.flags & v8->layout.code_specialized ? "'" : "",
			 function->name, function->script_name, place);
	v8__report(v8, &(struct jit_code){ .start = function->code.start,
					   .size = function->code.size,
					   .name = name,
					   .tier = tier->word,
					   .bytes = function->bytes,
					   .lines = &line,
					   .nr_lines = *line.file && (int)line.line > 0 });
	return err != -ESTALE;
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

void v8__report_regexp(struct v8 *v8, const struct v8_code *code, const void *bytes,
		       const char *name)
{
	v8__report(v8, &(struct jit_code){ .start = code->start,
					   .size = code->size,
					   .name = name,
					   .tier = "regexp",
					   .bytes = bytes });
}

void v8__stable_name(char *name)
{
	char *mark, *rest;

	if (!starts_with(name, JS_PREFIX))
		return;
	mark = name + strlen(JS_PREFIX);
	if (*mark && strchr("^+*", *mark)) {
		rest = mark + 1 + (mark[1] == '\'');
		memmove(mark, rest, strlen(rest) + 1);
		spelling__cut_number(mark, ':');
		spelling__cut_number(mark, ':');
	} else if ((rest = strrchr(mark, '-')) &&
		   (!strcmp(rest, "-liftoff") || !strcmp(rest, "-turbofan"))) {
		*rest = '\0';
	}
}
