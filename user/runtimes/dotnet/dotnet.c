// SPDX-License-Identifier: BSD-2-Clause
/* .NET: the runtime's callbacks, and when to look for new code. */
#include "dotnet_jit.h"
#include "runtimes/dotnet/clr.h"

/* After a sign of life, walks come at doubling intervals. In the end ticks only read counters. */
#define FIRST_TICK_MS 16
#define IDLE_TICK_MS 1024
/* A page is made executable before its stubs are written. */
#define STUB_CHECKS 3
/* A compilation that has left no code by then has failed, or its code was seen first. */
#define COMPILE_LIFE_NS (10 * NS_PER_SEC)

static bool is_coreclr(struct jit_binary *binary)
{
	/* The library for debuggers has the table too. */
	return !jit_binary_symbol(binary, CLR_GLOBALS_SYMBOL, NULL) &&
	       (!jit_binary_symbol(binary, "coreclr_initialize", NULL) ||
		!jit_binary_symbol(binary, "DotNetRuntimeInfo", NULL));
}

static enum jit_detection dotnet_detect(struct jit_binary *binary)
{
	if (is_coreclr(binary) || (!jit_binary_symbol(binary, clr_compile_probe.symbol, NULL) &&
				   !jit_binary_symbol(binary, "jitStartup", NULL)))
		return JIT_PRESENT;
	return JIT_ABSENT;
}

static int dotnet_bind(struct jit *jit, const struct jit_module *module)
{
	struct clr *clr = jit->state = jit->state ?: xcalloc(1, sizeof(*clr));

	if (clr->coreclr || !is_coreclr(module->binary))
		return 0;
	clr->coreclr = module;
	clr->reuse_ns = NEVER;
	clr->layout.major = clr_layout__major(module->binary);
	jit_describe(jit, ".NET %d: methods and stubs, earlier and new, with unwind data",
		     clr->layout.major);
	return 0;
}

static void dotnet_free(struct jit *jit)
{
	struct clr *clr = jit->state;

	clr__forget_sections(&clr->sections);
	clr_compiles__forget(&clr->compiles, NEVER);
	free(clr);
}

static void wake(struct jit *jit)
{
	const struct clr *clr = jit->state;

	if (clr->unsupported)
		return;
	jit->tick_ms = FIRST_TICK_MS;
	jit_request_walk(jit);
}

static int learn_layout(struct jit *jit)
{
	struct clr *clr = jit->state;
	int err = clr->coreclr ? clr_layout__read(&clr->layout, jit, clr->coreclr) : -EAGAIN;

	if (err == -ENOTSUP) {
		clr->unsupported = true;
		jit->tick_ms = 0;
		jit_warn(jit,
			 "version %d is unknown (8 to 10 are known); its code gets region labels",
			 clr->layout.major);
		jit_describe(jit, ".NET %d: an unknown version, so region labels only",
			     clr->layout.major);
	}
	return err;
}

static int walk_sections(struct jit *jit)
{
	struct clr *clr = jit->state;
	int result = clr__find_sections(jit);

	ranges__for_each(struct clr_section, section, &clr->sections) {
		int err;

		if (section->heap)
			err = clr__walk_heap(jit, section);
		else
			err = clr__walk_precompiled(jit, section);
		result = result ?: err;
	}
	return result;
}

/* May space be used again from now on with no further word from the probe? */
static bool leaves_doubt(struct jit *jit)
{
	const struct clr *clr = jit->state;

	return clr->owes_unloads || clr->waiting || clr->compiles.nr_dynamic ||
	       !jit_is_attached(jit, &clr_compile_probe);
}

static int dotnet_walk(struct jit *jit)
{
	struct clr *clr = jit->state;
	uint64_t began_ns = now_ns();
	bool full = !jit->last_walk_ns;
	int err = clr->layout.range_map ? 0 : learn_layout(jit);

	if (err)
		return err;
	if (full) {
		clr__forget_sections(&clr->sections);
		clr->earliest_ns = began_ns;
	}
	clr->since_ns = full ? 0 : MAX(clr->since_ns, jit->last_walk_ns);
	clr->waiting = clr->owes_unloads = false;
	err = walk_sections(jit);
	if (full || clr->stub_checks)
		clr__walk_stubs(jit);
	clr->stub_checks -= !!clr->stub_checks;
	clr_compiles__forget(&clr->compiles, began_ns - MIN(began_ns, COMPILE_LIFE_NS));
	clr->reuse_ns = leaves_doubt(jit) ? began_ns : NEVER;
	if (!clr->waiting)
		clr->waiting_since_ns = 0;
	if (clr->waiting || clr->owes_unloads || !jit->tick_ms)
		jit->tick_ms = FIRST_TICK_MS;
	if (err == -E2BIG)
		return err;
	/* A section that is being made or freed cannot be read, and will be looked at again. */
	return full && !err ? JIT_WALK_COMPLETE : 0;
}

static int dotnet_decode(struct jit *jit, const struct jit_hit *hit)
{
	const struct jit_blob *blob = &hit->blobs[DOTNET_BLOB_NAME];
	__cleanup_free char *name = blob->data ? strndup(blob->data, blob->size) : NULL;
	struct clr *clr = jit->state;

	clr_compiles__note(&clr->compiles, hit->values[DOTNET_VALUE_METHOD], name, hit->time_ns,
			   clr->since_ns);
	if (name)
		clr->reuse_ns = MIN(clr->reuse_ns, hit->time_ns);
	wake(jit);
	return hit->failed ? -EFAULT : 0;
}

/* A walk runs ahead of events: what it found here may since have been undone by an older one. */
static void dotnet_executable(struct jit *jit, uint64_t start, uint64_t size)
{
	struct clr *clr = jit->state;

	ranges__for_each_in(struct clr_section, section, &clr->sections, start, start + size)
		clr__doubt_heap(section, start, start + size);
	if (!ranges__first_in(&clr->sections, start, start + size))
		clr->stub_checks = STUB_CHECKS;
	wake(jit);
}

/* Stubs and precompiled methods come into use with no event at all. */
static void dotnet_tick(struct jit *jit)
{
	struct clr *clr = jit->state;
	uint64_t last_tick_ns = take(clr->last_tick_ns, now_ns());

	if (jit->tick_ms < IDLE_TICK_MS) {
		jit->tick_ms *= 2;
		jit_request_walk(jit);
	} else if (clr__has_grown(jit)) {
		wake(jit);
	} else if (clr->reuse_ns != NEVER) {
		jit_request_walk(jit);
	} else {
		clr->since_ns = MAX(clr->since_ns, last_tick_ns);
	}
}

const struct jit_runtime dotnet_runtime = {
	.version = JIT_INTERFACE_VERSION,
	.name = "dotnet",
	.probes = &clr_compile_probe,
	.nr_probes = 1,
	.detect = dotnet_detect,
	.bind = dotnet_bind,
	.walk = dotnet_walk,
	.decode = dotnet_decode,
	.executable = dotnet_executable,
	.tick = dotnet_tick,
	.free = dotnet_free,
};
