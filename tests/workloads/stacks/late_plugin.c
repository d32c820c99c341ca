// SPDX-License-Identifier: BSD-2-Clause
/*
 * A plugin for tinyscript that names its code only after DELAY_MS, and with IS_BRIEF takes the name
 * back at once. A frame that has the name by the time it is unwound becomes "in_time", and one
 * whose lasting name is yet to come "too_early". Any other that the export names is "too_late".
 */
#include <jitsnoop/frames.h>
#include <string.h>

#ifndef DELAY_MS
#define DELAY_MS 150
#endif
#ifndef IS_BRIEF
#define IS_BRIEF 0
#endif

static const struct jit_probe probe = { .symbol = "tinyscript_compiled" };
static struct jit_code code = { .name = "too_late" };

static enum jit_detection detect(struct jit_binary *binary)
{
	return jit_binary_symbol(binary, probe.symbol, NULL) ? JIT_ABSENT : JIT_PRESENT;
}

static int decode(struct jit *jit, const struct jit_hit *hit)
{
	code.start = hit->args[0];
	code.size = (uint32_t)hit->args[1];
	code.time_ns = jit_event_time(jit);
	jit->tick_ms = DELAY_MS;
	return 0;
}

static void tick(struct jit *jit)
{
	jit->tick_ms = 0;
	jit_load(jit, &code);
	if (IS_BRIEF)
		jit_unload(jit, code.start, code.size);
}

static int read_frames(struct jit *jit, const struct jit_sample *sample)
{
	for (size_t i = 0; i < sample->nr_frames; i++) {
		if (!strcmp(sample->frames[i].name, code.name))
			jit_replace_frame(jit, i, &(struct jit_source_frame){ "in_time" }, 1);
		else if (!IS_BRIEF && !strncmp(sample->frames[i].name, "[jit ", strlen("[jit ")))
			jit_replace_frame(jit, i, &(struct jit_source_frame){ "too_early" }, 1);
	}
	return 0;
}

const struct jit_runtime jit_plugin = {
	.version = JIT_INTERFACE_VERSION,
	.name = "late",
	.probes = &probe,
	.nr_probes = 1,
	.detect = detect,
	.decode = decode,
	.tick = tick,
};

const struct jit_frames jit_plugin_frames = {
	.version = JIT_FRAMES_VERSION,
	.read = read_frames,
};
