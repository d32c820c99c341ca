// SPDX-License-Identifier: BSD-2-Clause
/*
 * CPython 3.12 and later. Most Pythons make no code, so this is bound only once a process has
 * some, and from then on looks only when memory has been made executable.
 */
#include "runtimes/cpython/cpython.h"

#define ANNOUNCE_FUNCTION "PyUnstable_WritePerfMapEntry"
#define MAX_FRESH 4096
/* An executor is installed just after its mprotect. What is not found soon is something else. */
#define FIRST_RETRY_MS 20
#define LAST_RETRY_MS 640

enum {
	FIELD_START,
	FIELD_SIZE,
	FIELD_NAME
};

static enum jit_detection cpython_detect(struct jit_binary *binary)
{
	return jit_binary_symbol(binary, ANNOUNCE_FUNCTION, NULL) ? JIT_ABSENT : JIT_INCIDENTAL;
}

static int cpython_bind(struct jit *jit, const struct jit_module *module)
{
	struct cpython *python = jit->state = jit->state ?: xcalloc(1, sizeof(*python));
	int err = python_layout__read(&python->layout, module);

	if (err == -ENOTSUP)
		jit_warn(jit, "its JIT is of an unknown version (3.13 and 3.14 are known), "
			      "and gets region labels");
	jit_describe(jit, "CPython: %s-X perf trampolines, earlier and new",
		     err ? "" : "the JIT's executors and ");
	return 0;
}

static void cpython_fork(struct jit *child, const struct jit *parent)
{
	const struct cpython *from = parent->state;
	struct cpython *to = child->state;

	vec_for_each(start, &from->trampolines)
		*vec_add(&to->trampolines) = *start;
}

static void cpython_free(struct jit *jit)
{
	struct cpython *python = jit->state;

	vec_free(&python->fresh);
	vec_free(&python->trampolines);
	free(python);
}

static int cpython_walk(struct jit *jit)
{
	struct cpython *python = jit->state;
	bool full = !jit->last_walk_ns;
	int err = cpython__walk_executors(jit, full || python->walk_all);

	if (err)
		return err;
	python->first_walk_ns = python->first_walk_ns ?: jit_event_time(jit);
	python->walk_all = false;
	if (!python->fresh.count)
		jit->tick_ms = 0;
	if (!full && jit->probed)
		return 0;
	cpython__walk_trampolines(jit);
	return full ? JIT_WALK_COMPLETE : 0;
}

static int cpython_decode(struct jit *jit, const struct jit_hit *hit)
{
	const struct jit_blob *blob = &hit->blobs[FIELD_NAME];
	__cleanup_free char *name = blob->data ? strndup(blob->data, blob->size) : NULL;

	if (name)
		cpython__load_trampoline(jit, hit->values[FIELD_START], hit->values[FIELD_SIZE],
					 name);
	else
		jit_unload(jit, hit->values[FIELD_START], hit->values[FIELD_SIZE]);
	return 0;
}

static void cpython_unmapped(struct jit *jit, uint64_t start, uint64_t size)
{
	struct cpython *python = jit->state;

	for (size_t i = python->fresh.count; i--;) {
		if (python->fresh.items[i].start - start < size)
			python->fresh.items[i] = python->fresh.items[--python->fresh.count];
	}
}

static void cpython_executable(struct jit *jit, uint64_t start, uint64_t size)
{
	struct cpython *python = jit->state;

	if (!python->layout.interpreters)
		return;
	cpython_unmapped(jit, start, size);
	if (python->fresh.count == MAX_FRESH) {
		python->fresh.count = 0;
		python->walk_all = true;
	}
	*vec_add(&python->fresh) = (struct fresh_code){ start, jit_event_time(jit) };
	jit->tick_ms = FIRST_RETRY_MS;
	jit_request_walk(jit);
}

static void cpython_tick(struct jit *jit)
{
	struct cpython *python = jit->state;

	if (jit->tick_ms < LAST_RETRY_MS) {
		jit->tick_ms *= 2;
	} else {
		jit->tick_ms = 0;
		python->fresh.count = 0;
		python->walk_all = true;
	}
	jit_request_walk(jit);
}

static const struct jit_probe cpython_probes[] = { {
	.symbol = ANNOUNCE_FUNCTION,
	.capture.fields = {
		[FIELD_START] = { JIT_FIELD_VALUE, { JIT_ARG1 } },
		[FIELD_SIZE] = { JIT_FIELD_VALUE, { JIT_ARG2, .width = 4 } },
		[FIELD_NAME] = { JIT_FIELD_STRING, { JIT_ARG3 } },
	},
} };

const struct jit_runtime cpython_runtime = {
	.version = JIT_INTERFACE_VERSION,
	.name = "cpython",
	.probes = cpython_probes,
	.nr_probes = ARRAY_SIZE(cpython_probes),
	.detect = cpython_detect,
	.bind = cpython_bind,
	.walk = cpython_walk,
	.decode = cpython_decode,
	.executable = cpython_executable,
	.unmapped = cpython_unmapped,
	.tick = cpython_tick,
	.fork = cpython_fork,
	.free = cpython_free,
	.stacks = { .interpreter = "_PyEval_EvalFrameDefault" },
};
