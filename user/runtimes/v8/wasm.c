// SPDX-License-Identifier: BSD-2-Clause
/* WebAssembly's code is not on the heap. C++ objects own it, in libstdc++'s containers. */
#include <dwarf.h>

#include "runtimes/known.h"
#include "runtimes/std_map.h"
#include "runtimes/v8/v8.h"
#include "runtimes/v8/wasm_names.h"

#define MAX_NEW_CODE (1U << 22)
#define TIER_MASK 3

enum wasm_kind {
	WASM_FUNCTION,
	WASM_TO_C_API,
	WASM_TO_JS,
	WASM_STUB, /* a jump table, and from V8 14 on the entry to a new stack */
};

enum wasm_tier {
	WASM_NO_TIER,
	WASM_LIFTOFF,
	WASM_TURBOFAN,
};

struct wire_bytes {
	struct jit *jit;
	uint64_t address;
	uint64_t size;
};

static int read_wire_bytes(void *context, uint64_t offset, void *buffer, size_t size)
{
	const struct wire_bytes *wire = context;

	return jit_read(wire->jit, wire->address + offset, buffer, size);
}

/* A module that is compiled while it streams in has no bytes until the end. */
static bool find_wire_bytes(struct v8 *v8, uint64_t module, struct wire_bytes *wire)
{
	__cleanup_heap struct v8_heap heap = v8_heap__open(v8->jit, &v8->layout, V8_READ_AFRESH);
	uint64_t vector = v8_load(&heap, module + v8->layout.module_bytes, 8);

	*wire = (struct wire_bytes){ v8->jit, v8_load(&heap, vector, 8),
				     v8_load(&heap, vector + 8, 8) };
	return !heap.failed && wire->address && wire->size;
}

static const bytes_t *module_names(struct v8 *v8, uint64_t module)
{
	struct v8_cache_key key = { V8_CACHED_WASM_NAMES, { module, v8->wasm_generation } };
	const bytes_t *known = v8_cache__find(&v8->cache, &key);
	__cleanup_vec bytes_t table = {};
	struct wire_bytes wire, after;

	/* Looking twice tells whether the module was freed meanwhile. */
	if (known || !find_wire_bytes(v8, module, &wire) ||
	    wasm_names__read(&table, wire.size, read_wire_bytes, &wire) ||
	    !find_wire_bytes(v8, module, &after) || memcmp(&wire, &after, sizeof(wire)) != 0)
		return known;
	return v8_cache__add(&v8->cache, &key, &table);
}

static char *function_name(struct v8 *v8, const struct v8_wasm_function *function, bool liftoff)
{
	const bytes_t *names = module_names(v8, function->module);
	__cleanup_free char *name = NULL;

	if (!names)
		return NULL;
	name = wasm_names__find(names, function->index);
	if (!name)
		name = xasprintf("wasm-function[%d]", function->index);
	return xasprintf("JS:%s-%d-%s", name, function->index, liftoff ? "liftoff" : "turbofan");
}

static char *wrapper_name(const struct v8_wasm_function *function, enum wasm_kind kind)
{
	const char *what = kind == WASM_TO_JS ? "wasm-to-js" : "wasm-to-c";

	if (function->index < 0)
		return xasprintf("JS:%s-<anonymous>-none", what);
	return xasprintf("JS:%s-%d-turbofan", what, function->index);
}

bool v8__report_wasm(struct v8 *v8, const struct v8_event *event, const void *bytes)
{
	static const uint8_t frameless[] = { DW_CFA_nop };
	unsigned int kind_bits = v8->layout.wasm_kind_bits;
	bool liftoff = (event->code.flags >> kind_bits & TIER_MASK) == WASM_LIFTOFF;
	struct jit_code code = { event->code.start, event->code.size, .tier = JIT_TIER_STUB,
				 .bytes = bytes };
	enum wasm_kind kind = event->code.flags % (1U << kind_bits);
	__cleanup_free char *name = NULL;

	if (kind >= WASM_STUB) {
		/* Each module starts with one. */
		v8->wasm_generation += !v8->walking;
		name = xstrdup("Stub:wasm-jump-table");
		code.cfi = frameless;
		code.cfi_size = sizeof(frameless);
	} else if (kind == WASM_FUNCTION) {
		name = function_name(v8, &event->wasm, liftoff);
		code.tier = liftoff ? "liftoff" : "wasm-turbofan";
	} else {
		name = wrapper_name(&event->wasm, kind);
	}
	code.name = name ?: "[jit v8 wasm]";
	code.flags = name ? 0 : JIT_CODE_UNNAMED;
	/* Where nothing is inlined, two probes tell of each function in a batch. */
	if (v8->walking || kind != WASM_FUNCTION || !function__is_known(v8->jit, &code))
		v8__report(v8, &code);
	return name;
}

/* `start` is what the container says, or 0. */
static bool walk_code(struct v8 *v8, uint64_t address, uint64_t module, uint64_t start)
{
	__cleanup_heap struct v8_heap heap = v8_heap__open(v8->jit, &v8->layout, V8_KEEP_PAGES);
	struct v8_event event = {};

	v8_read_wasm_code(&heap, address, &event);
	if (heap.failed || event.wasm.module != module || (start && event.code.start != start))
		return false;
	v8->unnamed += !v8__report_wasm(v8, &event, NULL);
	return true;
}

/* It leads from the start of some code to its WasmCode. */
static bool walk_code_map(struct v8 *v8, uint64_t root_field, uint64_t module)
{
	__cleanup_vec std_map_t nodes = {};
	bool whole = !std_map__read(v8->jit, root_field, &nodes);

	vec_for_each(node, &nodes)
		whole &= walk_code(v8, node->value[0], module, node->key);
	return whole;
}

/* New code waits in a vector until it is sorted into the map, so that is read first. */
static bool walk_module(struct v8 *v8, struct v8_heap *heap, uint64_t module)
{
	uint64_t first = v8_load(heap, module + v8->layout.module_new_code, 8);
	uint64_t end = v8_load(heap, module + v8->layout.module_new_code + 8, 8);
	bool whole = end - first <= MAX_NEW_CODE * sizeof(uint64_t);

	for (uint64_t at = first; whole && at < end; at += sizeof(uint64_t))
		whole = walk_code(v8, v8_load(heap, at, 8), module, 0);
	return walk_code_map(v8, module + v8->layout.module_code_map, module) && whole;
}

int v8__walk_wasm(struct v8 *v8)
{
	__cleanup_heap struct v8_heap heap = v8_heap__open(v8->jit, &v8->layout, V8_READ_AFRESH);
	uint64_t state = v8->wasm_state ? v8_load(&heap, v8->wasm_state, 8) : 0;
	__cleanup_vec addresses_t modules = {};
	__cleanup_vec std_map_t spaces = {};
	bool whole;

	if (!state)
		return 0;
	v8->wasm_generation++;
	/* Each space of code has its end and its module. */
	whole = !std_map__read(v8->jit, state + v8->layout.wasm_modules, &spaces);
	vec_for_each(space, &spaces)
		*vec_add(&modules) = space->value[1];
	addresses__sort_unique(&modules);
	vec_for_each(module, &modules) {
		if (*module)
			whole &= walk_module(v8, &heap, *module);
	}
	if (v8->layout.wasm_wrappers)
		whole &= walk_code_map(v8, state + v8->layout.wasm_wrappers, 0);
	return whole && !heap.failed ? 0 : -EAGAIN;
}
