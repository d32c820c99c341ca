// SPDX-License-Identifier: BSD-2-Clause
/*
 * An example plugin for source frames, for the runtime in tests/workloads/tinyscript.c. It names
 * that one's interpreted calls, and the call that its compiler inlines. Build it as tinyvm.c.
 */
#include <jitsnoop/frames.h>
#include <string.h>

#define MAX_CALLS 64

/* The interpreter keeps a list of these, innermost first, headed by tinyscript_call. */
struct call {
	uint64_t caller, name, line;
};

/* tinyscript_compiled(void *code, uint32_t size, const char *name, uint32_t inlined_from) */
static const struct jit_probe probe = {
	.symbol = "tinyscript_compiled",
	.capture.fields = { { JIT_FIELD_STRING, { JIT_ARG3 } } },
};

static enum jit_detection detect(struct jit_binary *binary)
{
	return jit_binary_symbol(binary, "tinyscript_call", NULL) ? JIT_ABSENT : JIT_PRESENT;
}

/* The calls change as the target runs on, so BPF has to copy them at the sample. */
static int bind(struct jit *jit, const struct jit_module *module)
{
	struct jit_frame_list list = {
		.base = JIT_LIST_ABSOLUTE,
		.nr_loads = 1,
		.loads = { (int64_t)jit_module_address(module, "tinyscript_call") },
		.size = sizeof(struct call),
		.next_at = offsetof(struct call, caller),
	};

	return jit_follow_list(jit, &list);
}

/* Its compiler makes one kind of function: in line 7 it calls repeat(), which is inlined. */
static int decode(struct jit *jit, const struct jit_hit *hit)
{
	static const char texts[] = "repeat\0main.tiny";
	static const struct jit_scope scopes[] = {
		{ .file = sizeof("repeat"), .line = 7 },
		{ .caller = 1, .name = 0, .file = sizeof("repeat"), .line = 2 },
	};
	struct jit_position positions[] = { { 0, 1 }, { (uint32_t)hit->args[3], 2 } };
	struct jit_inlining inlining = { scopes, 2, positions, 2, texts, sizeof(texts) };

	return jit_load(jit, &(struct jit_code){ hit->args[0], (uint32_t)hit->args[1],
						 hit->blobs[0].data, .flags = JIT_CODE_INLINING,
						 .inlining = &inlining });
}

/* Its names are never freed, so they can be read late. */
static int read_frames(struct jit *jit, const struct jit_sample *sample)
{
	struct jit_source_frame frames[MAX_CALLS];
	char names[MAX_CALLS][64];
	size_t count = 0;

	for (; count < sample->nr_nodes && count < MAX_CALLS; count++) {
		struct call call;
		int length;

		memcpy(&call, sample->nodes[count].bytes, sizeof(call));
		length = jit_read_string(jit, call.name, names[count], sizeof(names[count]));
		frames[count] =
			(struct jit_source_frame){ length > 0 ? names[count] : NULL, "main.tiny",
						   (uint32_t)call.line, JIT_TIER_INTERPRETER };
	}
	for (size_t i = 0; count && i < sample->nr_frames; i++) {
		if (!strcmp(sample->frames[i].name, "tinyscript_interpret"))
			jit_replace_frame(jit, i, frames, count);
	}
	return 0;
}

const struct jit_runtime jit_plugin = {
	.version = JIT_INTERFACE_VERSION,
	.name = "tinyscript",
	.probes = &probe,
	.nr_probes = 1,
	.detect = detect,
	.bind = bind,
	.decode = decode,
};

const struct jit_frames jit_plugin_frames = {
	.version = JIT_FRAMES_VERSION,
	.read = read_frames,
};
