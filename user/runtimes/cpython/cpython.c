// SPDX-License-Identifier: BSD-2-Clause
/*
 * CPython. Most Pythons make no code, so this is bound only in a process that is sampled or that
 * has some. It then looks for code only when memory has been made executable.
 */
#include "runtimes/cpython/cpython.h"

#define ANNOUNCE_FUNCTION "PyUnstable_WritePerfMapEntry"
#define MAX_FRESH 4096
/* An executor is installed just after its mprotect. What is not found soon is something else. */
#define FIRST_RETRY_MS 20
#define LAST_RETRY_MS 640
/* Python has its first thread state within milliseconds of its start. */
#define FIRST_SEARCH_MS 1
#define LAST_SEARCH_MS 256

enum {
	FIELD_START,
	FIELD_SIZE,
	FIELD_NAME
};

static enum jit_detection cpython_detect(struct jit_binary *binary)
{
	return jit_binary_symbol(binary, EVALUATION_LOOP, NULL) ? JIT_ABSENT : JIT_INCIDENTAL;
}

static void schedule_tick(struct jit *jit)
{
	const struct cpython *python = jit->state;

	jit->tick_ms = python->search_ms ?: python->retry_ms;
}

/* Why its Python frames cannot be read, or NULL. */
static const char *obstacle(const struct cpython *python)
{
	if (python->version.is_free_threaded)
		return "it is a free-threaded build";
	if (!python->version.offsets.minor)
		return "its version is unknown (3.11 to 3.14 are known)";
	if (python->threads_err == -ENOTSUP)
		return "its C library is not glibc, or 32 pthread keys were taken before Python's";
	if (python->threads_err == -EBUSY)
		return "another runtime's frames are read in this process";
	return NULL;
}

static void describe(struct jit *jit)
{
	const struct cpython *python = jit->state;
	uint32_t hex = python->version.hex;
	const char *reason = obstacle(python);
	char number[16] = "";

	if (hex)
		snprintf(number, sizeof(number), " %u.%u.%u", hex >> 24, hex >> 16 & 0xff,
			 hex >> 8 & 0xff);
	jit_describe(jit, "CPython%s: %s%s%s%s", number,
		     reason ? "no Python frames, since " : "Python frames with lines", reason ?: "",
		     python->layout_err ? "" : "; the JIT's executors",
		     python->has_trampolines ? "; -X perf trampolines, earlier and new" : "");
}

/* A list that has been found is kept when Python shuts down. */
static void follow_threads(struct jit *jit)
{
	struct cpython *python = jit->state;
	int err = python->version.offsets.minor ? cpython__follow_threads(jit) : 0;

	python->followed_ns = jit_event_time(jit);
	if (python->threads_err)
		python->threads_err = err;
	if (!python->threads_err)
		python->search_ms = 0;
	schedule_tick(jit);
	describe(jit);
}

/* A process may map two Pythons, such as an executable and a libpython. One that runs is kept. */
static int cpython_bind(struct jit *jit, const struct jit_module *module)
{
	struct cpython *python = jit->state;

	if (python && python->threads_err != -EAGAIN)
		return 0;
	python = jit->state = python ?: xcalloc(1, sizeof(*python));
	python->codes = python->codes ?: python_codes__new();
	python_version__read(&python->version, module);
	python->layout = (struct python_layout){};
	python->layout_err = python_layout__read(&python->layout, &python->version, module);
	python->has_trampolines = !jit_binary_symbol(module->binary, ANNOUNCE_FUNCTION, NULL);
	python->threads_err = -EAGAIN;
	python->search_ms = FIRST_SEARCH_MS;
	follow_threads(jit);
	return 0;
}

/*
 * Python code without Python frames may mean that a program has started its Python late, or that a
 * forked child has got another pthread key.
 */
static int cpython_read(struct jit *jit, const struct jit_sample *sample)
{
	struct cpython *python = jit->state;

	if (python->version.offsets.minor && cpython__merge_frames(jit, sample))
		return 0;
	if (!cpython__runs_python(sample))
		return 0;
	if (sample->time_ns > python->followed_ns)
		follow_threads(jit);
	if (obstacle(python) && !python->search_ms)
		jit_warn(jit, "its stacks have no Python frames, since %s", obstacle(python));
	return 0;
}

static void cpython_fork(struct jit *child, const struct jit *parent)
{
	const struct cpython *from = parent->state;
	struct cpython *to = child->state;

	python_codes__put(take(to->codes, python_codes__get(from->codes)));
	vec_for_each(start, &from->trampolines)
		*vec_add(&to->trampolines) = *start;
}

static void cpython_free(struct jit *jit)
{
	struct cpython *python = jit->state;

	python_codes__put(python->codes);
	vec_free(&python->calls);
	vec_free(&python->fresh);
	vec_free(&python->trampolines);
	free(python);
}

static int cpython_walk(struct jit *jit)
{
	struct cpython *python = jit->state;
	bool full = !jit->last_walk_ns;
	int err = cpython__walk_executors(jit, full || python->walk_all);

	if (python->layout_err == -ENOTSUP)
		jit_warn(
			jit,
			"its JIT gets region labels; only that of 3.13 and 3.14 on x86-64 is known");
	if (err)
		return err;
	python->first_walk_ns = python->first_walk_ns ?: jit_event_time(jit);
	python->walk_all = false;
	if (!python->fresh.count)
		python->retry_ms = 0;
	schedule_tick(jit);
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
	python->retry_ms = FIRST_RETRY_MS;
	schedule_tick(jit);
	jit_request_walk(jit);
}

static void retry_fresh(struct jit *jit)
{
	struct cpython *python = jit->state;

	if (python->retry_ms < LAST_RETRY_MS) {
		python->retry_ms *= 2;
	} else {
		python->retry_ms = 0;
		python->fresh.count = 0;
		python->walk_all = true;
	}
	schedule_tick(jit);
	jit_request_walk(jit);
}

static void cpython_tick(struct jit *jit)
{
	struct cpython *python = jit->state;

	if (!python->search_ms) {
		retry_fresh(jit);
		return;
	}
	python->search_ms = python->search_ms < LAST_SEARCH_MS ? 2 * python->search_ms : 0;
	follow_threads(jit);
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
	.name = RUNTIME_NAME,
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
	.stacks = { .interpreter = EVALUATION_LOOP },
};

const struct jit_frames cpython_frames = {
	.version = JIT_FRAMES_VERSION,
	.read = cpython_read,
};
