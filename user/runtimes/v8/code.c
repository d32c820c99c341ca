// SPDX-License-Identifier: BSD-2-Clause
/* Hands functions to the core, with their lines and unwind rules. */
#include "runtimes/known.h"
#include "runtimes/v8/lines.h"
#include "runtimes/v8/machine.h"

static const struct js_tier {
	const char *word;
	char mark;
	v8_lines_fn read_lines;
} js_tiers[] = {
	{ "sparkplug", '^', v8_sparkplug__read_lines },
	[V8_MAGLEV_AFTER_SPARKPLUG] = { "maglev", '+', v8_maglev__read_lines },
	[V8_TURBOFAN_AFTER_SPARKPLUG] = { "turbofan", '*', v8_turbofan__read_lines },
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
		for_arch(v8_machine)->describe_frames(&cfi, code.bytes, code.size);
		code.cfi = cfi.items;
		code.cfi_size = cfi.count;
	}
	if (v8->walking)
		code.time_ns = v8->valid_from_ns;
	jit_load(v8->jit, &code);
}

void v8__report_unnamed(struct v8 *v8, const struct v8_code *code, const void *bytes)
{
	const struct js_tier *js = js_tier_of(v8, code);
	uint32_t kind = (code->flags & V8_KIND_MASK) - v8->layout.later_kinds;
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

static char *name_in_tier(const struct v8 *v8, const struct v8_js_function *function,
			  const struct js_tier *tier, const struct v8_place *place)
{
	char mark[] = { tier->mark, '\0', '\0' };

	if (function->code.flags & V8_CODE_IS_OSR) {
		mark[0] = V8_OSR_MARK;
		mark[1] = tier->mark;
	} else if (function->code.flags & v8->layout.code_specialized) {
		mark[1] = '\'';
	}
	return v8__js_name(v8, mark, function->name, function->script_name, place);
}

static void report_in_tier(struct v8 *v8, const struct v8_js_function *function,
			   const struct js_tier *tier, const struct v8_place *place)
{
	__cleanup_free char *name = name_in_tier(v8, function, tier, place);
	__cleanup_lines struct v8_lines lines = { v8, function, tier->mark };
	struct jit_code code = { function->code.start, function->code.size, name, tier->word,
				 .bytes = function->bytes };

	if (place && !(v8->walking && function__is_known(v8->jit, &code)) &&
	    !v8_lines__attach(&lines, tier->read_lines, place, &code))
		v8_retries__add(v8, function);
	v8__report(v8, &code);
}

bool v8__report_again(struct v8 *v8, const struct v8_js_function *function, uint64_t since_ns)
{
	const struct js_tier *tier = js_tier_of(v8, &function->code);
	__cleanup_lines struct v8_lines lines = { v8, function, tier->mark };
	struct jit_code code = { function->code.start, function->code.size, .tier = tier->word,
				 .time_ns = since_ns };
	__cleanup_free char *name = NULL;
	struct v8_place place;

	if (v8__locate(v8, &function->origin, function->script_name, NULL, &place))
		return false;
	code.name = name = name_in_tier(v8, function, tier, &place);
	/* If it has moved once more, the event that tells of that has to come first. */
	if (!function__is_known(v8->jit, &code) ||
	    !v8_lines__attach(&lines, tier->read_lines, &place, &code) ||
	    lines.current.code.start != code.start)
		return false;
	v8__report(v8, &code);
	return true;
}

bool v8__report_js(struct v8 *v8, const struct v8_js_function *function)
{
	const struct js_tier *tier = js_tier_of(v8, &function->code);
	struct v8_place place;
	int err =
		v8__locate(v8, &function->origin, function->script_name, function->source, &place);

	/* A probe's strings are right whatever has happened since. A walk's may be leftovers. */
	if (!tier || (err == -ESTALE && v8->walking)) {
		v8__report_unnamed(v8, &function->code, function->bytes);
		return !tier;
	}
	report_in_tier(v8, function, tier, err ? NULL : &place);
	return err != -ESTALE;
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
