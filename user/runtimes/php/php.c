// SPDX-License-Identifier: BSD-2-Clause
/* PHP 8: its interpreter's calls, and the traces of opcache's JIT. Nothing is probed. */
#include <sys/mman.h>

#include "runtimes/php/php.h"

#define JIT_SYMBOL "zend_jit_status"
#define PROLOGUE_BYTES 64
#define STACK_COPY_BYTES 32768
/* Another process of the pool may have compiled the code that this one runs. */
#define POLL_MS 250
#define SEARCH_MS 2000

static bool has(struct jit_binary *binary, const char *symbol)
{
	return !jit_binary_symbol(binary, symbol, NULL);
}

static enum jit_detection php_detect(struct jit_binary *binary)
{
	return has(binary, PHP_LOOP) || has(binary, JIT_SYMBOL) ? JIT_INCIDENTAL : JIT_ABSENT;
}

static void describe(struct jit *jit, const struct php *php)
{
	const char *traces = "no traces so far, as the tracing JIT is off or has had no work";

	if (php->nr_traces)
		traces = "traces, earlier and new";
	if (php->engine)
		jit_describe(jit, "PHP in %s: %s; %s", jit_binary_name(php->engine->binary),
			     php->follows_calls ? "interpreted calls with lines"
						: "no interpreted calls in this build",
			     traces);
}

static void bind_engine(struct jit *jit, struct php *php, const struct jit_module *engine)
{
	uint8_t code[PROLOGUE_BYTES];
	struct jit_symbol loop;

	php->engine = engine;
	if (!jit_binary_section(engine->binary, ".text", &php->text))
		php->text.address += engine->bias;
	if (!jit_binary_symbol(engine->binary, PHP_LOOP, &loop) &&
	    !jit_binary_read(engine->binary, loop.address, code, sizeof(code)))
		php__put_loop_cfi(&php->loop_cfi, code, sizeof(code));
	php->follows_calls = !php__follow_calls(jit, php);
}

static int php_bind(struct jit *jit, const struct jit_module *module)
{
	struct php *php = jit->state = jit->state ?: xcalloc(1, sizeof(*php));

	if (!php->engine && has(module->binary, PHP_LOOP))
		bind_engine(jit, php, module);
	if (!php->opcache && has(module->binary, JIT_SYMBOL))
		php->opcache = module;
	describe(jit, php);
	return 0;
}

struct shared_search {
	struct php *php;
	struct jit_symbol previous;
};

/*
 * Opcache maps its memory in one piece, and the JIT's buffer is its end. With no buffer, the cache
 * is taken to be the largest shared mapping.
 */
static int note_shared(void *context, const struct jit_mapping *mapping)
{
	struct jit_symbol range = { mapping->start, mapping->end - mapping->start };
	struct shared_search *search = context;
	struct php *php = search->php;

	if (!mapping->shared)
		return 0;
	if (mapping->prot & PROT_EXEC &&
	    range.address == search->previous.address + search->previous.size) {
		php->cache = search->previous;
		php->buffer = range;
		return 1;
	}
	if (mapping->prot & PROT_WRITE && range.size > php->cache.size)
		php->cache = range;
	search->previous = range;
	return 0;
}

static int php_walk(struct jit *jit)
{
	struct php *php = jit->state;
	int result = 0;

	if (php->opcache && !php->buffer.size) {
		php->cache = (struct jit_symbol){};
		jit_each_mapping(jit, note_shared, &(struct shared_search){ php });
	}
	if (php->buffer.size && php->engine) {
		result = php__walk_traces(jit, php);
		jit->tick_ms = POLL_MS;
	}
	describe(jit, php);
	return result;
}

static void php_executable(struct jit *jit, uint64_t start, uint64_t size)
{
	jit_request_walk(jit);
}

/* Until there is a trace, the array cannot be found. */
static void php_tick(struct jit *jit)
{
	struct php *php = jit->state;

	if (!php->table.address || php__has_new_traces(jit, php))
		jit_request_walk(jit);
	jit->tick_ms = php->table.address ? POLL_MS : SEARCH_MS;
}

static void php_free(struct jit *jit)
{
	struct php *php = jit->state;

	php__forget_files(php);
	reader__free(&php->reader);
	vec_free(&php->loop_cfi);
	free(php);
}

const struct jit_runtime php_runtime = {
	.version = JIT_INTERFACE_VERSION,
	.name = PHP_RUNTIME,
	.detect = php_detect,
	.bind = php_bind,
	.walk = php_walk,
	.executable = php_executable,
	.tick = php_tick,
	.free = php_free,
	.stacks = { .dump_bytes = STACK_COPY_BYTES, .stable_name = php__stable_name },
};

static int php_read(struct jit *jit, const struct jit_sample *sample)
{
	struct php *php = jit->state;

	/* Opcache may have started since the last walk, and with the JIT off nothing tells so. */
	if (php->opcache && !php->cache.size &&
	    sample->time_ns > jit->last_walk_ns + SEARCH_MS * NS_PER_MS)
		jit_request_walk(jit);
	if (!php->follows_calls && php->engine)
		jit_warn(jit, "its stacks have no PHP frames, as in every thread-safe build");
	return php__read_frames(jit, sample);
}

const struct jit_frames php_frames = {
	.version = JIT_FRAMES_VERSION,
	.read = php_read,
};
