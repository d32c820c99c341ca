// SPDX-License-Identifier: BSD-2-Clause
/* V8, as Node.js and Deno build it: Sparkplug, Maglev, TurboFan, RegExp and WebAssembly. */
#include "runtimes/v8/v8.h"

#include "runtimes/v8/layout.h"
#include "runtimes/v8/probes.h"

#define GET_VERSION "_ZN2v82V810GetVersionEv"
#define DEOPT_REASONS \
	"_ZZN2v88internal24DeoptimizeReasonToStringENS0_16DeoptimizeReasonEE24kDeoptimizeReasonStrings"
#define RETRY_MS 50 /* and between the walks that stand in for probes */
#define SECOND_LOOK_MS 500
#define MAX_SECOND_LOOKS 3
#define STACK_COPY_BYTES 32768

static enum jit_detection v8_detect(struct jit_binary *binary)
{
	return !jit_binary_symbol(binary, GET_VERSION, NULL) || v8_layout__is_denos(binary)
		       ? JIT_PRESENT
		       : JIT_ABSENT;
}

static int refuse(struct jit *jit, const struct jit_module *module, const struct v8_layout *layout,
		  int err)
{
	__cleanup_free char *cause =
		xasprintf(err == -EPROTO ? "V8 %d.%d in %s was built with an unknown layout"
					 : "the layout of V8 %d.%d in %s is unknown",
			  layout->major, layout->minor, jit_binary_name(module->binary));

	jit_warn(
		jit,
		"%s, so its code gets region labels; Node 18, 20, 22 and 24 to 26, and Deno 2.8, are supported",
		cause);
	jit_describe(jit, "%s: region labels only", cause);
	return err;
}

static void set_tick(struct v8 *v8)
{
	if (v8->polling || v8->retries.count)
		v8->jit->tick_ms = RETRY_MS;
	else
		v8->jit->tick_ms = v8->look_again_ns ? SECOND_LOOK_MS : 0;
}

static int v8_bind(struct jit *jit, const struct jit_module *module)
{
	struct v8_layout layout;
	int err = v8_layout__read(module->binary, &layout);
	bool has_probes = v8_probes__are_in(module->binary);
	struct v8 *v8 = jit->state;

	if (v8) {
		jit_warn(jit, "it holds two copies of V8; only the first one's code is named");
		return 0;
	}
	if (err)
		return refuse(jit, module, &layout, err);
	v8 = jit->state = xcalloc(1, sizeof(*v8));
	*v8 = (struct v8){ jit, module->binary, layout, v8_layout__wasm_state(module),
			   module->bias };
	if (!jit_binary_symbol(module->binary, DEOPT_REASONS, &v8->deopt_reasons))
		v8->deopt_reasons.address += module->bias;
	jit_describe(jit, "V8 %d.%d in %s: JavaScript, RegExp%s; %s", layout.major, layout.minor,
		     jit_binary_name(module->binary),
		     v8->wasm_state ? ", WebAssembly" : ", no WebAssembly",
		     has_probes ? "earlier, new and moved code"
				: "it is stripped, so by repeated walks only");
	v8_layout__read_opcodes(module->binary, &layout, &v8->bytecode_sizes, &v8->operand_counts);
	v8__follow_frames(v8);
	v8_builtins__find(&v8->builtins, module->binary);
	v8->polling = !has_probes;
	jit->relies_on_probes = true;
	set_tick(v8);
	return 0;
}

static void v8_free(struct jit *jit)
{
	struct v8 *v8 = jit->state;

	vec_free(&v8->bytecode_sizes);
	vec_free(&v8->operand_counts);
	v8_builtins__free(&v8->builtins);
	v8_retries__free(v8);
	v8_cache__clear(&v8->cache);
	free(v8);
}

/* For what is still being made, and for what the collector had in hand during a walk. */
static void look_again_later(struct v8 *v8)
{
	v8->look_again_ns = v8->look_again_ns ?: now_ns() + SECOND_LOOK_MS * NS_PER_MS;
	set_tick(v8);
}

static void look_now_and_later(struct v8 *v8, uint64_t since_ns)
{
	v8->unseen_since_ns = v8->unseen_since_ns ?: since_ns;
	jit_request_walk(v8->jit);
	look_again_later(v8);
}

static void v8_tick(struct jit *jit)
{
	struct v8 *v8 = jit->state;

	v8_retries__run(v8, v8__report_again);
	if (v8->polling && !v8->layout.is_unpublished)
		jit_warn(
			jit,
			"%s lacks the symbols to probe, so it is walked repeatedly and short-lived code is missed; use a build that is not stripped",
			jit_binary_name(v8->binary));
	/* A tick may come a little early. */
	if (v8->polling ||
	    (v8->look_again_ns && v8->look_again_ns < now_ns() + RETRY_MS * NS_PER_MS)) {
		v8->look_again_ns = 0;
		jit_request_walk(jit);
	}
	set_tick(v8);
}

static void report_health(struct v8 *v8)
{
	v8__report_health(v8, jit_is_attached(v8->jit, &v8_probes[PROBE_DEOPT]));
}

static int v8_walk(struct jit *jit)
{
	struct v8 *v8 = jit->state;
	uint64_t unseen_since_ns = take(v8->unseen_since_ns, 0);
	size_t unnamed_before = take(v8->unnamed, 0);
	int err, wasm_err;

	/* After a loss there is no last walk, and no telling since when anything has been there. */
	v8->valid_from_ns = v8->polling || !jit->last_walk_ns ? jit->last_walk_ns : unseen_since_ns;
	if (!jit->last_walk_ns)
		v8->history.blind_until_ns = now_ns();
	v8->flags.due_ns = v8->polling ? v8->flags.due_ns : 0;
	report_health(v8);
	v8->walking = true;
	err = v8__walk_heaps(v8);
	wasm_err = v8__walk_wasm(v8);
	v8->walking = false;
	v8->walk_ended_ns = now_ns();

	/* Dead code has no owner either, so it is only an increase that tells of a race. */
	if (!wasm_err && v8->unnamed <= unnamed_before)
		v8->second_looks = 0;
	else if (v8->second_looks++ < MAX_SECOND_LOOKS)
		look_again_later(v8);
	set_tick(v8);
	return err || wasm_err ? err : JIT_WALK_COMPLETE;
}

/* Each isolate may make itself a copy of the builtins. */
static void v8_executable(struct jit *jit, uint64_t start, uint64_t size)
{
	v8__report_builtins(jit->state, &(struct jit_mapping){ start, start + size });
}

/* It may be an isolate's end, which frees all of its objects. */
static void v8_unmapped(struct jit *jit, uint64_t start, uint64_t size)
{
	struct v8 *v8 = jit->state;

	v8_history__note_collection(&v8->history, jit_event_time(jit));
}

static char *blob_text(const struct jit_hit *hit, enum v8_blob blob)
{
	return hit->failed & (1U << blob) ? NULL : v8_string__parse_text(&hit->blobs[blob]);
}

static const void *blob_code(const struct jit_hit *hit, const struct v8_event *event)
{
	const struct jit_blob *code = &hit->blobs[V8_BLOB_CODE];

	return code->size == event->code.size ? code->data : NULL;
}

/* The name could not be copied. A walk has more time for it than a probe. */
static int decode_unnamed(struct v8 *v8, const struct jit_hit *hit, const struct v8_event *event)
{
	v8__report_unnamed(v8, &event->code, blob_code(hit, event));
	jit_request_walk(v8->jit);
	return 0;
}

static int decode_function(struct v8 *v8, const struct jit_hit *hit, const struct v8_event *event)
{
	__cleanup_free char *name = blob_text(hit, V8_BLOB_NAME);
	__cleanup_free char *script_name = blob_text(hit, V8_BLOB_SCRIPT_NAME);
	struct v8_js_function function = {
		.code = event->code,
		.bytes = blob_code(hit, event),
		.name = name,
		.script_name = script_name,
		.origin = event->origin,
		.source = hit->blobs[V8_BLOB_SOURCE].data ? &hit->blobs[V8_BLOB_SOURCE] : NULL,
	};

	if (!name || !script_name)
		return decode_unnamed(v8, hit, event);
	if (!v8__report_js(v8, &function))
		jit_request_walk(v8->jit);
	set_tick(v8);
	return 0;
}

static int decode_regexp(struct v8 *v8, const struct jit_hit *hit, const struct v8_event *event)
{
	__cleanup_free char *source = blob_text(hit, V8_BLOB_NAME), *name = NULL;

	if (!source)
		return decode_unnamed(v8, hit, event);
	name = v8__regexp_name(v8, source, event->regexp_flags);
	v8__report_regexp(v8, &event->code, blob_code(hit, event), name);
	return 0;
}

static int decode_wasm(struct v8 *v8, const struct jit_hit *hit, const struct v8_event *event)
{
	if (!v8__report_wasm(v8, event, blob_code(hit, event)))
		look_now_and_later(v8, hit->time_ns);
	return 0;
}

/* A move that came before this look is of code that was not known yet. */
static int decode_hot_regexp(struct v8 *v8, const struct jit_hit *hit)
{
	if (!v8__report_regexp_of(v8, hit->values[0], (uint8_t)hit->args[3]))
		look_now_and_later(v8, hit->time_ns);
	v8->walk_ended_ns = now_ns();
	return 0;
}

static int decode_move(struct v8 *v8, const struct jit_hit *hit, const struct v8_event *event)
{
	v8_retries__move(v8, event->moved_from, event->code.start);
	if (jit_move(v8->jit, event->moved_from, event->code.start) != -ENOENT)
		return 0;
	/* Either it slipped past the walk, or it is compiled and not yet installed. */
	if (hit->time_ns < v8->walk_ended_ns)
		jit_request_walk(v8->jit);
	else
		jit_unload(v8->jit, event->code.start, event->code.size);
	return 0;
}

static int v8_decode(struct jit *jit, const struct jit_hit *hit)
{
	struct v8_event event = load_as(struct v8_event, hit->values);
	struct v8 *v8 = jit->state;

	if (hit->module->binary != v8->binary)
		return 0;
	if (hit->failed & (1U << V8_BLOB_RANGE))
		return -EFAULT;
	report_health(v8);
	switch (hit->probe - v8_probes) {
	case PROBE_FUNCTION:
		return decode_function(v8, hit, &event);
	case PROBE_REGEXP_END:
		return decode_regexp(v8, hit, &event);
	case PROBE_WASM:
	case PROBE_WASM_BATCH:
		return decode_wasm(v8, hit, &event);
	case PROBE_MOVE:
		return decode_move(v8, hit, &event);
	case PROBE_DEOPT:
		v8__report_deopt(v8, hit->args[2]);
		return 0;
	case PROBE_HOT_REGEXP:
		return decode_hot_regexp(v8, hit);
	case PROBE_COLLECTED:
		v8_history__note_collection(&v8->history, hit->time_ns);
		return 0;
	default:
		look_now_and_later(v8, hit->time_ns);
		return 0;
	}
}

static int v8_read(struct jit *jit, const struct jit_sample *sample)
{
	struct v8 *v8 = jit->state;

	if (!jit_is_attached(jit, &v8_probes[PROBE_COLLECTED]) || !jit->last_walk_ns)
		v8->history.blind_until_ns = now_ns();
	report_health(v8);
	return v8__read_frames(v8, sample);
}

const struct jit_runtime v8_runtime = {
	.version = JIT_INTERFACE_VERSION,
	.name = "v8",
	.probes = v8_probes,
	.nr_probes = ARRAY_SIZE(v8_probes),
	.detect = v8_detect,
	.bind = v8_bind,
	.walk = v8_walk,
	.decode = v8_decode,
	.executable = v8_executable,
	.tick = v8_tick,
	.free = v8_free,
	.stacks = { STACK_COPY_BYTES, V8_INTERPRETER, v8__stable_name },
	.unmapped = v8_unmapped,
};

const struct jit_frames v8_frames = {
	.version = JIT_FRAMES_VERSION,
	.read = v8_read,
	.strip_tier = v8__strip_tier,
};
