// SPDX-License-Identifier: BSD-2-Clause
/* HotSpot, the JVM of OpenJDK. */
#include <sys/mman.h>

#include "deopts.skel.h"
#include "runtimes/hotspot/health.h"
#include "runtimes/hotspot/interpreter.h"
#include "runtimes/hotspot/loader.h"
#include "runtimes/hotspot/names.h"
#include "runtimes/hotspot/walk.h"

#define COMMIT "_ZN9CodeCache6commitEP8CodeBlob"
#define FREE "_ZN9CodeCache4freeEP8CodeBlob"
#define FREE_POOL_CACHE "_ZN17ConstantPoolCache19deallocate_contentsEP15ClassLoaderData"
/* The part of a blob that has its size, and that even the smallest blob has. */
#define SHORT_HEADER_BYTES 96
#define POOL_HEAD_BYTES 32
#define STACK_COPY_BYTES 32768
#define PLACEHOLDER "[jit hotspot]"

/* Most stubs are made at start-up, so the looks for new ones grow rarer. */
#define FIRST_TICK_MS 50U
#define LAST_TICK_MS 2000U
#define POLL_MS 250U

enum {
	ON_COMMIT,
	ON_FREE,
	ON_VTABLE_STUB,
	ON_METHOD_LOAD,
	ON_CLASS_UNLOAD,
	ON_OLD_VERSION_FREE,
	ON_TRAP,
	ON_POOL_FREE,
	NR_PROBES
};

struct hotspot {
	const struct jit_module *module;
	enum {
		LAYOUT_UNREAD,
		LAYOUT_KNOWN,
		LAYOUT_UNKNOWN
	} status;
	struct layout layout;
	walked_methods_t walked;
	struct loader loader; /* for the hits from before `loader_made_ns` */
	uint64_t loader_made_ns;
	struct interpreter interpreter;
	bool was_walked; /* so a walk that has no last one follows a loss */
	bool complete; /* the last walk of everything reached its end */
	bool busy; /* a probe has fired since the last tick */
};

static bool can_follow_blobs(struct jit_binary *binary)
{
	return !jit_binary_symbol(binary, COMMIT, NULL) && !jit_binary_symbol(binary, FREE, NULL);
}

static int if_following(struct jit_binary *binary, uint64_t *address, void *config)
{
	return can_follow_blobs(binary) ? 0 : -ENOENT;
}

/* Its twin for unloads gives no address, so this one only serves to start a walk. */
static int find_method_load(struct jit_binary *binary, uint64_t *address, void *config)
{
	if (can_follow_blobs(binary))
		return -EEXIST;
	return jit_binary_usdt(binary, "hotspot", "compiled__method__load", address);
}

/* Both functions have a new stub for megamorphic calls as their third argument. */
static int find_vtable_stub(struct jit_binary *binary, uint64_t *address, void *config)
{
	struct jit_symbol symbol;

	if (jit_binary_symbol(binary, "_ZN11VtableStubs11bookkeepingEP14MacroAssembler*",
			      &symbol) &&
	    jit_binary_symbol(binary, "_ZN11VtableStubs5enterEbiP10VtableStub", &symbol))
		return -ENOENT;
	*address = symbol.address;
	return if_following(binary, address, config);
}

static int if_cache_is_freed_inline(struct jit_binary *binary, uint64_t *address, void *config)
{
	if (!jit_binary_symbol(binary, FREE_POOL_CACHE, NULL))
		return -EEXIST;
	return if_following(binary, address, config);
}

static int configure_trap(struct jit_binary *binary, uint64_t *address, void *config)
{
	*(uint64_t *)config = for_arch(hotspot_machine)->trapped_pc_at;
	return if_following(binary, address, config);
}

#define BLOB_HEAD(bytes) \
	.capture.fields[0] = { JIT_FIELD_BUFFER, { JIT_ARG1 }, { .offsets[0] = (bytes) } }

static const struct jit_probe probes[NR_PROBES] = {
	[ON_COMMIT] = { COMMIT, BLOB_HEAD(BLOB_HEADER_BYTES), .configure = if_following },
	[ON_FREE] = { FREE, BLOB_HEAD(SHORT_HEADER_BYTES), .configure = if_following },
	/* Such stubs are hot from the start. */
	[ON_VTABLE_STUB] = { .configure = find_vtable_stub },
	[ON_METHOD_LOAD] = { .configure = find_method_load },
	/* The first is passed the constant pool; the second, after a redefinition, its cache. */
	[ON_CLASS_UNLOAD] = { "_ZN12ConstantPool25release_C_heap_structuresEv",
			      BLOB_HEAD(POOL_HEAD_BYTES), .configure = if_following },
	[ON_OLD_VERSION_FREE] = { FREE_POOL_CACHE, .configure = if_following },
	/* For 8, in place of that one. It is passed the pool too. */
	[ON_POOL_FREE] = { "_ZN12ConstantPool19deallocate_contentsEP15ClassLoaderData",
			   BLOB_HEAD(POOL_HEAD_BYTES), .configure = if_cache_is_freed_inline },
	[ON_TRAP] = { UNCOMMON_TRAP, .object = deopts_bpf__elf_bytes, .program = "deopt",
		      .configure = configure_trap },
};

static enum jit_detection hotspot_detect(struct jit_binary *binary)
{
	return jit_binary_symbol(binary, VM_STRUCTS, NULL) ? JIT_ABSENT : JIT_PRESENT;
}

static bool is_following(struct jit *jit)
{
	return jit_is_attached(jit, &probes[ON_COMMIT]) && jit_is_attached(jit, &probes[ON_FREE]);
}

/* What is known of the file, so that `check`, which attaches nothing, says the same. */
static void describe(struct jit *jit, const struct hotspot *vm)
{
	const char *how = "by a walk when its USDT probe fires";
	uint64_t address;

	if (can_follow_blobs(vm->module->binary))
		how = "as it is compiled";
	else if (find_method_load(vm->module->binary, &address, NULL))
		how = "by walks on a timer";
	jit_describe(jit, "HotSpot %d: methods, interpreter, stubs, %sunwind data; new code %s",
		     vm->layout.version, vm->layout.has_lines ? "lines, " : "", how);
	if (!can_follow_blobs(vm->module->binary))
		jit_warn(
			jit,
			"%s has no symbol table, so new code is named a little late, %s; a JDK that is not stripped avoids that",
			jit_binary_name(vm->module->binary), how);
}

static int is_code_memory(void *context, const struct jit_mapping *mapping)
{
	return (mapping->prot & PROT_EXEC) && (mapping->prot & PROT_WRITE);
}

/* -ENOTSUP if it is unknown, which the user has then been told. */
static int need_layout(struct jit *jit, struct hotspot *vm)
{
	const char *lack = NULL;
	int err;

	if (vm->status != LAYOUT_UNREAD)
		return vm->status == LAYOUT_KNOWN ? 0 : -ENOTSUP;
	/* The library's constructors fill the tables. They have run once there is a code cache. */
	err = jit_each_mapping(jit, is_code_memory, NULL);
	if (err <= 0)
		return err ?: -EAGAIN;
	err = layout__read(&vm->layout, jit, vm->module, &lack);
	if (!err && vm->layout.version < for_arch(hotspot_machine)->first_version) {
		vm->status = LAYOUT_UNKNOWN;
		jit->tick_ms = 0;
		jit_describe(jit, "HotSpot %d: not supported on %s", vm->layout.version,
			     arch->title);
		jit_warn(jit,
			 "HotSpot %d is not supported on %s, so its code gets region labels only",
			 vm->layout.version, arch->title);
		return -ENOTSUP;
	}
	if (!err) {
		vm->status = LAYOUT_KNOWN;
		describe(jit, vm);
	} else if (err == -ENOTSUP) {
		vm->status = LAYOUT_UNKNOWN;
		jit->tick_ms = 0;
		jit_describe(jit, "HotSpot %d: unknown layout, so region labels only",
			     vm->layout.version);
		jit_warn(
			jit,
			"HotSpot %d has an unknown layout (no usable %s), so its code gets region labels only; JDK 8, 11, 17, 21 and 25 are known",
			vm->layout.version, lack);
	}
	return err;
}

static int hotspot_bind(struct jit *jit, const struct jit_module *module)
{
	struct hotspot *vm = jit->state;

	/* A process can run only one JVM. */
	if (vm)
		return 0;
	vm = jit->state = xcalloc(1, sizeof(*vm));
	vm->module = module;
	jit->tick_ms = FIRST_TICK_MS;
	jit_describe(jit, "HotSpot: not started yet");
	return 0;
}

static void hotspot_free(struct jit *jit)
{
	struct hotspot *vm = jit->state;

	loader__free(&vm->loader);
	interpreter__free(&vm->interpreter);
	vec_free(&vm->walked);
	free(vm);
}

static void report_health(struct jit *jit, struct hotspot *vm)
{
	struct jit_health health = { .sees_deopts = jit_is_attached(jit, &probes[ON_TRAP]) };

	hotspot__read_health(&health, jit, &vm->layout, vm->module);
	/* Otherwise the JVM has ended, and what was last seen stands. */
	if (health.compiler || health.heaps[0].capacity_bytes)
		jit_report_health(jit, &health);
	if (health.compiler == JIT_COMPILER_STOPPED)
		jit_warn(
			jit,
			"its code cache is full, so it has stopped compiling; `jitsnoop health` tells more");
}

static int hotspot_walk(struct jit *jit)
{
	struct hotspot *vm = jit->state;
	int err = need_layout(jit, vm);

	if (err)
		return err == -ENOTSUP ? 0 : err;
	if (!jit->last_walk_ns) {
		report_health(jit, vm);
		vm->interpreter.size_limit = hotspot__read_size_limit(jit, vm->module);
	}
	if (!jit->last_walk_ns && take(vm->was_walked, true))
		interpreter__forget(&vm->interpreter, jit_event_time(jit));
	if (!jit_is_attached(jit, &probes[ON_CLASS_UNLOAD]))
		unloads__read(&vm->interpreter.unloads, jit, &vm->layout);
	/* The probes keep the methods up to date, until an event is lost. */
	if (vm->complete && jit->last_walk_ns && is_following(jit))
		return walk__stubs(jit, &vm->layout);
	err = walk__code_cache(jit, &vm->layout, &vm->walked);
	vm->complete = !err;
	return err ?: JIT_WALK_COMPLETE;
}

/* A stub is assembled in a buffer that is then freed, so an idle JVM need not be looked at. */
static void hotspot_tick(struct jit *jit)
{
	struct hotspot *vm = jit->state;
	bool starting = jit->tick_ms < LAST_TICK_MS;

	loader__free(&vm->loader);
	if (!jit->last_walk_ns)
		return;
	if (vm->status == LAYOUT_KNOWN)
		report_health(jit, vm);
	if (take(vm->busy, false) || starting || !is_following(jit))
		jit_request_walk(jit);
	jit->tick_ms = MIN(2 * jit->tick_ms, jit->probed ? LAST_TICK_MS : POLL_MS);
}

/* Hits come in batches, and methods that are compiled together share most of their metadata. */
static struct loader *loader_for(struct jit *jit, struct hotspot *vm)
{
	if (jit_event_time(jit) >= vm->loader_made_ns) {
		loader__free(&vm->loader);
		vm->loader = (struct loader){ .reader.jit = jit, .layout = &vm->layout };
		vm->loader_made_ns = now_ns();
	}
	return &vm->loader;
}

static int decode_commit(struct jit *jit, struct hotspot *vm, const struct jit_blob *head)
{
	struct blob blob;

	if (head->size < BLOB_HEADER_BYTES ||
	    blob__init(&blob, &vm->layout, head->address, head->data))
		return -EBADMSG;
	if (loader__load(loader_for(jit, vm), &blob) == -ESTALE)
		jit_load(jit, &(struct jit_code){ blob.code_start, blob.code_size, PLACEHOLDER,
						  .flags = JIT_CODE_UNNAMED });
	return 0;
}

static int decode_free(struct jit *jit, const struct layout *layout, const struct jit_blob *head)
{
	uint64_t size = layout__field(layout, head->data, head->size, BLOB_SIZE);

	if (!size)
		return -EBADMSG;
	jit_unload(jit, head->address, size);
	return 0;
}

/* A failure costs nothing: the next walk finds the blob too. */
static void decode_vtable_stub(struct jit *jit, const struct layout *layout, uint64_t stub)
{
	__cleanup_loader struct loader loader = { .reader.jit = jit, .layout = layout };
	struct code_cache cache;
	const struct heap *heap;
	struct blob blob;

	if (jit_lookup(jit, stub, NULL) || code_cache__read(&cache, layout, &loader.reader))
		return;
	heap = code_cache__find(&cache, stub);
	if (heap && !heap__find_blob(heap, layout, jit, stub, &blob))
		loader__load(&loader, &blob);
}

static int decode_class_end(struct hotspot *vm, const struct jit_hit *hit)
{
	const struct jit_blob *pool = &hit->blobs[0];
	bool has_pool = hit->probe != &probes[ON_OLD_VERSION_FREE];
	uint64_t cache = hit->args[0];

	if (has_pool && !pool->data)
		return -EFAULT;
	if (has_pool)
		cache = layout__field(&vm->layout, pool->data, pool->size, POOL_CACHE);
	if (cache)
		interpreter__end_class(&vm->interpreter, cache, hit->time_ns);
	return 0;
}

static int hotspot_decode(struct jit *jit, const struct jit_hit *hit)
{
	struct hotspot *vm = jit->state;

	/* With no layout nothing has been named, so nothing goes stale. */
	if (hit->module != vm->module || need_layout(jit, vm))
		return 0;
	if (hit->probe == &probes[ON_CLASS_UNLOAD] || hit->probe == &probes[ON_OLD_VERSION_FREE] ||
	    hit->probe == &probes[ON_POOL_FREE])
		return decode_class_end(vm, hit);
	if (hit->probe == &probes[ON_TRAP]) {
		hotspot__report_trap(loader_for(jit, vm), vm->module, hit->values[0],
				     (int32_t)hit->args[1]);
		return 0;
	}
	vm->busy = true;
	if (hit->probe == &probes[ON_METHOD_LOAD]) {
		jit_request_walk(jit);
		return 0;
	}
	if (hit->probe == &probes[ON_VTABLE_STUB]) {
		decode_vtable_stub(jit, &vm->layout, hit->args[2]);
		return 0;
	}
	if (!hit->blobs[0].data)
		return -EFAULT;
	if (hit->probe == &probes[ON_COMMIT])
		return decode_commit(jit, vm, &hit->blobs[0]);
	return decode_free(jit, &vm->layout, &hit->blobs[0]);
}

const struct jit_runtime hotspot_runtime = {
	.version = JIT_INTERFACE_VERSION,
	.name = "hotspot",
	.probes = probes,
	.nr_probes = NR_PROBES,
	.detect = hotspot_detect,
	.bind = hotspot_bind,
	.walk = hotspot_walk,
	.decode = hotspot_decode,
	.tick = hotspot_tick,
	.free = hotspot_free,
	.stacks = { .dump_bytes = STACK_COPY_BYTES, .stable_name = method__make_name_stable },
};

static int hotspot_read_frames(struct jit *jit, const struct jit_sample *sample)
{
	struct hotspot *vm = jit->state;
	bool sees_ends = jit->last_walk_ns && jit_is_attached(jit, &probes[ON_CLASS_UNLOAD]) &&
			 (jit_is_attached(jit, &probes[ON_OLD_VERSION_FREE]) ||
			  jit_is_attached(jit, &probes[ON_POOL_FREE]));

	if (vm->status != LAYOUT_KNOWN || !vm->layout.has_lines ||
	    !layout__has(&vm->layout, POOL_CACHE))
		return 0;
	return interpreter__read_frames(&vm->interpreter, jit, &vm->layout, sample, sees_ends);
}

/* Calls that are not linked yet go through stubs too. The names change in 25. */
static enum jit_callee hotspot_classify(const char *name, const char *tier)
{
	static const struct {
		const char *part;
		enum jit_callee callee;
	} stubs[] = {
		{ "resolve", JIT_CALLEE_FUNCTION },
		{ "adapters", JIT_CALLEE_FUNCTION },
		{ "vtable", JIT_CALLEE_FUNCTION },
		{ "InlineCache", JIT_CALLEE_FUNCTION },
		{ "UncommonTrap", JIT_CALLEE_TRAP },
		{ "uncommon_trap", JIT_CALLEE_TRAP },
		{ "throw", JIT_CALLEE_TRAP },
		{ "deoptimize", JIT_CALLEE_TRAP },
		{ "predicate_failed", JIT_CALLEE_TRAP },
	};

	if (strcmp(tier, JIT_TIER_STUB) != 0)
		return JIT_CALLEE_FUNCTION;
	for (size_t i = 0; i < ARRAY_SIZE(stubs); i++) {
		if (strstr(name, stubs[i].part))
			return stubs[i].callee;
	}
	return JIT_CALLEE_SLOW_PATH;
}

const struct jit_frames hotspot_frames = {
	.version = JIT_FRAMES_VERSION,
	.read = hotspot_read_frames,
	.classify = hotspot_classify,
};
