// SPDX-License-Identifier: BSD-2-Clause
/*
 * Finds the code on V8's heaps: the executable pages tell what exists, and each isolate's list of
 * scripts tells whose it is. The work grows with the program, and not with its data.
 */
#include <sys/mman.h>

#include "runtimes/v8/machine.h"
#include "runtimes/v8/sources.h"

#define MAX_FOUND (1U << 21)
#define MAX_HEAPS 4096
/* So much executable memory is in use only if it holds code. */
#define MIN_TELLING_BYTES (64U << 10)
#define MAX_LIST_LENGTH (1U << 24)
/* An Isolate begins with its roots, and its Heap comes less than this far behind them. */
#define MAX_ROOTS_DISTANCE (128U << 10)

struct walk {
	struct v8 *v8;
	struct v8_heap heap;
	v8_found_t found;
	addresses_t heaps;
	uint64_t free_until;
	uint64_t scanned_bytes;
};

static void note_heap(struct walk *walk, uint64_t address)
{
	uint64_t heap = v8_heap__owner(&walk->heap, address);

	vec_for_each(known, &walk->heaps) {
		if (*known == heap)
			return;
	}
	if (heap && walk->heaps.count < MAX_HEAPS)
		*vec_add(&walk->heaps) = heap;
}

static void note_code(struct walk *walk, const struct v8_found *found)
{
	struct v8_found *last =
		walk->found.count ? &walk->found.items[walk->found.count - 1] : NULL;

	if (!last || (last->code.start ^ found->code.start) >= V8_PAGE_BYTES)
		note_heap(walk, found->code.start);
	/* The header of dead code can outlast its body. */
	if (last && last->code.start + last->code.size > found->code.start)
		*last = *found;
	else
		*vec_add(&walk->found) = *found;
}

/* What lies in there is dead, and what it points at may by now be some other function's. */
static void note_free_space(struct walk *walk, uint64_t address, uint64_t size_smi)
{
	uint64_t size = (size_smi >> 32) * (walk->heap.layout->counts_free_words ? 8 : 1);

	if (address % V8_PAGE_BYTES + size <= V8_PAGE_BYTES)
		walk->free_until = address + size;
}

/* Instructions are aligned, and come right after the header of their InstructionStream. */
static int scan_code(void *context, uint64_t address, const uint8_t *bytes, size_t size)
{
	struct walk *walk = context;
	const struct v8_layout *layout = walk->heap.layout;
	size_t alignment = for_arch(v8_machine)->code_alignment;

	walk->scanned_bytes += size;
	for (size_t at = -layout->stream_header & (alignment - 8); at + V8_STREAM_CODE + 8 <= size;
	     at += alignment) {
		uint64_t map = load_as(uint64_t, bytes + at), type;
		uint64_t second = load_as(uint64_t, bytes + at + V8_STREAM_CODE);
		struct v8_found found = { layout->is_code_its_stream ? address + at + V8_OBJECT_TAG
								     : second };

		if (address + at < walk->free_until || !v8_is_object(map) ||
		    (!v8_is_object(second) && (uint32_t)second))
			continue;
		type = v8_load(&walk->heap, map - 1 + V8_MAP_INSTANCE_TYPE, 2);
		if (type == layout->free_space_type)
			note_free_space(walk, address + at, second);
		else if (type == layout->stream_type &&
			 v8__read_code(walk->v8, found.object, address + at + layout->stream_header,
				       &found.code))
			note_code(walk, &found);
	}
	return walk->found.count > MAX_FOUND ? -E2BIG : 0;
}

static int scan_mapping(void *context, const struct jit_mapping *mapping)
{
	struct walk *walk = context;

	if (mapping->inode || !(mapping->prot & PROT_EXEC) || !(mapping->prot & PROT_READ) ||
	    starts_with(mapping->path, "[v") || v8__report_builtins(walk->v8, mapping))
		return 0;
	return v8_heap__each_run(&walk->heap, mapping->start, mapping->end, scan_code, walk);
}

static void report_function(struct walk *walk, struct v8_found *found, uint64_t shared,
			    uint64_t script)
{
	__cleanup_free char *name = NULL, *script_name = NULL;
	struct v8_function function = {};

	walk->heap.failed = false;
	if (!v8_read_function(&walk->heap, shared, script, &function))
		return;
	name = v8_string__read_text(&walk->heap, function.name);
	script_name = v8_string__read_text(&walk->heap, function.script_name);
	/* Other code may have taken the object's place, and would then be this function's. */
	if (!name || !script_name || !v8_found__is_current(walk->v8, found))
		return;
	found->reported = true;
	v8__report_js(walk->v8, &(struct v8_js_function){ .code = found->code,
							  .name = name,
							  .script_name = script_name,
							  .origin = function.origin });
}

static uint32_t kind_after_sparkplug(const struct walk *walk, const struct v8_found *found)
{
	return (found->code.flags & V8_KIND_MASK) - walk->heap.layout->sparkplug_kind;
}

static void name_optimized(struct walk *walk, struct v8_found *found)
{
	struct v8_heap *heap = &walk->heap;
	uint64_t shared = v8_deopt_data__shared(
		heap, v8_field(heap, found->object, heap->layout->code_deopt_data));

	if (shared)
		report_function(walk, found, shared, v8_shared__script(heap, shared));
}

/* The object that a weak reference keeps, or 0. */
static uint64_t weak_field(struct v8_heap *heap, uint64_t object, uint64_t offset)
{
	uint64_t word = v8_field(heap, object, offset) ^ V8_WEAK_TAG;

	return v8_is_object(word) && (uint32_t)word != 1 ? word : 0;
}

static uint32_t count_slots(struct v8_heap *heap, uint64_t array)
{
	uint32_t length = v8_is_object(array) ? v8_array_length(heap, array) : 0;

	return MIN(length, MAX_LIST_LENGTH);
}

/* Sparkplug's code does not point at its function; only the function points at the code. */
static void name_sparkplug_of(struct walk *walk, uint64_t script)
{
	struct v8_heap *heap = &walk->heap;
	uint64_t functions =
		v8_field(heap, script, heap->layout->script_functions ?: V8_SCRIPT_FUNCTIONS);
	uint64_t count = count_slots(heap, functions);

	for (uint64_t i = 0; i < count && !v8_heap__is_lost(heap); i++) {
		uint64_t shared = weak_field(heap, functions, V8_ARRAY_SLOTS + 8 * i);
		uint64_t data = shared ? v8_field(heap, shared, V8_SHARED_DATA) : 0;
		struct v8_found *found = bsearch(&data, walk->found.items, walk->found.count,
						 sizeof(*found), addresses__compare);

		if (found && !found->reported && !kind_after_sparkplug(walk, found))
			report_function(walk, found, shared, script);
	}
}

/* False, with nothing done, if this is some other list. */
static bool visit_scripts(struct walk *walk, uint64_t heap_address, uint64_t list)
{
	struct v8_heap *heap = &walk->heap;
	/* A WeakArrayList has its capacity, and then its length. */
	uint64_t slots_at = V8_ARRAY_SLOTS + (heap->layout->has_plain_lengths ? 0 : 8);
	uint64_t count = MIN(v8_int(heap, list, slots_at - 4), MAX_LIST_LENGTH);
	bool has_scripts = false;
	uint32_t newest = 0;

	for (uint64_t i = 0; i < count && !v8_heap__is_lost(heap); i++) {
		uint64_t script = weak_field(heap, list, slots_at + 8 * i);

		if (v8_type(heap, script) == heap->layout->script_type) {
			name_sparkplug_of(walk, script);
			newest = MAX(newest, v8_smi(heap, script, V8_SCRIPT_ID));
			has_scripts = true;
		} else if (script && !has_scripts) {
			break;
		}
	}
	v8_history__note_script(&walk->v8->history, heap_address, newest, now_ns());
	return has_scripts;
}

/* Which root the list is depends on build options, so it is recognised by what it holds. */
static void name_sparkplug(struct walk *walk, uint64_t heap_address)
{
	struct v8_heap *heap = &walk->heap;

	for (uint64_t back = 8; back < MAX_ROOTS_DISTANCE; back += 8) {
		uint64_t root;

		heap->failed = false;
		root = v8_load(heap, heap_address - back, 8);
		if (heap->failed || (v8_type(heap, root) == heap->layout->weak_list_type &&
				     visit_scripts(walk, heap_address, root)))
			return;
	}
}

static void name_all(struct walk *walk)
{
	vec_sort(&walk->found, addresses__compare);
	vec_sort(&walk->heaps, addresses__compare);
	vec_for_each(found, &walk->found) {
		uint32_t kind = kind_after_sparkplug(walk, found);

		if (kind == V8_MAGLEV_AFTER_SPARKPLUG || kind == V8_TURBOFAN_AFTER_SPARKPLUG)
			name_optimized(walk, found);
	}
	vec_for_each(heap, &walk->heaps)
		name_sparkplug(walk, *heap);
	v8__name_regexps(walk->v8, &walk->found, &walk->heaps);
	vec_for_each(found, &walk->found) {
		if (!found->reported)
			v8__report_unnamed(walk->v8, &found->code, NULL);
	}
}

int v8__walk_heaps(struct v8 *v8)
{
	struct walk walk = { v8, v8_heap__open(v8->jit, &v8->layout, V8_KEEP_PAGES) };
	int err = jit_each_mapping(v8->jit, scan_mapping, &walk);

	if (!err)
		name_all(&walk);
	if (!err && v8->layout.is_unpublished && !walk.found.count &&
	    walk.scanned_bytes > MIN_TELLING_BYTES && !v8->has_fitted)
		jit_warn(
			v8->jit,
			"its heap does not have the layout of V8 %d.%d, so its code gets region labels",
			v8->layout.major, v8->layout.minor);
	v8->has_fitted |= walk.found.count > 0;
	v8_heap__close(&walk.heap);
	vec_free(&walk.found);
	vec_free(&walk.heaps);
	return err;
}
