// SPDX-License-Identifier: BSD-2-Clause
/* Julia, which keeps every object that it has compiled in a registry, for its own backtraces. */
#include <zlib.h>

#include "formats/object_functions.h"
#include "jitsnoop/frames.h"
#include "runtimes/llvm/object_file.h"
#include "runtimes/spelling.h"
#include "runtimes/std_map.h"

#define REGISTER_OBJECT "_ZN20JITDebugInfoRegistry17registerJITObjectE*"
#define REGISTRY_POINTER "_ZL13DebugRegistry"
#define MAX_OBJECT_BYTES (256U << 20)
#define MAX_WALK_BYTES (4ULL << 30)

/* As in Julia 1.12. The registry begins with a std::map from code sections to these. */
struct object_record {
	uint64_t data;
	uint64_t size;
	uint64_t capacity;
	uint64_t inflated_size; /* 0 once Julia has inflated it, for a backtrace */
};

struct julia {
	uint64_t registry_pointer;
	uint64_t walked_bytes;
};

static enum jit_detection julia_detect(struct jit_binary *binary)
{
	return jit_binary_symbol(binary, REGISTER_OBJECT, NULL) ? JIT_ABSENT : JIT_PRESENT;
}

static int julia_bind(struct jit *jit, const struct jit_module *module)
{
	struct julia *julia = jit->state = jit->state ?: xcalloc(1, sizeof(*julia));

	julia->registry_pointer = jit_module_address(module, REGISTRY_POINTER);
	jit_describe(jit, "Julia in %s: %s code, with source lines",
		     jit_binary_name(module->binary),
		     julia->registry_pointer ? "earlier and new" : "new");
	return 0;
}

static void julia_free(struct jit *jit)
{
	free(jit->state);
}

/* Julia registers an object before it writes the code. */
static void load_function(void *jit, struct jit_code *function)
{
	function->flags |= JIT_CODE_PENDING;
	jit_load(jit, function);
}

static int load_record(struct jit *jit, uint64_t address)
{
	__cleanup_free uint8_t *data = NULL, *inflated = NULL;
	struct julia *julia = jit->state;
	struct object_record record;
	uLongf size;

	if (jit_read(jit, address, &record, sizeof(record)) || record.size > MAX_OBJECT_BYTES ||
	    record.inflated_size > MAX_OBJECT_BYTES ||
	    (julia->walked_bytes += record.size + record.inflated_size) > MAX_WALK_BYTES)
		return -EBADMSG;
	data = xrealloc(NULL, record.size);
	if (jit_read(jit, record.data, data, record.size))
		return -EBADMSG;
	if (!record.inflated_size)
		return jit_object__each_function(data, record.size, load_function, jit);
	inflated = xrealloc(NULL, size = record.inflated_size);
	if (uncompress(inflated, &size, data, record.size) != Z_OK)
		return -EBADMSG;
	return jit_object__each_function(inflated, size, load_function, jit);
}

static int julia_walk(struct jit *jit)
{
	__cleanup_vec std_map_t sections = {};
	struct julia *julia = jit->state;
	size_t loaded = 0;
	uint64_t registry;
	int err;

	if (!julia->registry_pointer)
		return 0;
	err = jit_read(jit, julia->registry_pointer, &registry, sizeof(registry));
	if (!err)
		err = std_map__read(jit, registry + STD_MAP_ROOT, &sections);
	/* The registry is made as Julia starts. */
	if (err == -EFAULT)
		return jit->last_walk_ns ? err : -EAGAIN;
	julia->walked_bytes = 0;
	vec_for_each(section, &sections)
		loaded += !load_record(jit, section->value[0]);
	if (loaded || (!sections.count && err != -E2BIG))
		return err;
	jit_warn(jit, "its registry is not laid out as in Julia 1.12; "
		      "earlier code gets no source lines");
	return 0;
}

static int julia_decode(struct jit *jit, const struct jit_hit *hit)
{
	if (hit->failed)
		return -EFAULT;
	if (jit_object__each_function(hit->blobs[0].data, hit->blobs[0].size, load_function, jit))
		jit_warn(jit, "it registered an object that cannot be read, "
			      "whose functions get no names");
	return 0;
}

/* julia_sum_123 and japi1_sum_124 end in a counter of all that has been compiled. */
static void julia_stable_name(char *name)
{
	spelling__cut_number(name, '_');
}

/* Each compilation of `sum` is such a function. Where it is inlined, it is plain `sum`. */
static void julia_strip_tier(char *name)
{
	static const char *const prefixes[] = { "julia_", "japi1_", "japi3_" };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
		size_t length = strlen(prefixes[i]);

		if (starts_with(name, prefixes[i])) {
			spelling__cut_number(name + length, '_');
			memmove(name, name + length, strlen(name + length) + 1);
			return;
		}
	}
}

const struct jit_frames julia_frames = {
	.version = JIT_FRAMES_VERSION,
	.strip_tier = julia_strip_tier,
};

static const struct jit_probe julia_probes[] = {
	{ REGISTER_OBJECT, CAPTURE_OBJECT_FILE(JIT_ARG2) },
};

const struct jit_runtime julia_runtime = {
	.version = JIT_INTERFACE_VERSION,
	.name = "julia",
	.probes = julia_probes,
	.nr_probes = ARRAY_SIZE(julia_probes),
	.detect = julia_detect,
	.bind = julia_bind,
	.walk = julia_walk,
	.decode = julia_decode,
	.free = julia_free,
	.stacks = { .stable_name = julia_stable_name },
};
