// SPDX-License-Identifier: BSD-2-Clause
/*
 * LuaJIT calls nothing when it has compiled a trace, but it makes the trace's area executable
 * again. That asks for a walk, which reads the trace array of each known VM. A probe tells of new
 * VMs; the heap is searched only for the owner of an area that none of the known ones has.
 */
#include <sys/mman.h>

#include "runtimes/luajit/vm.h"

#define MAX_VMS 16384
#define MAX_FLIPPED 1024
#define MAX_FAILED_SEARCHES 3
#define MAX_SECOND_LOOKS 8
#define SEARCH_PAGES 64
/* Builds with LUAJIT_SECURITY_MCODE=0 leave their areas writable, so nothing flips. */
#define POLL_MS 100

struct luajit {
	VEC(struct vm) vms;
	VEC(uint64_t) flipped; /* what has been made executable since the last walk */
	bool flipped_too_many;
	bool walked;
	bool has_read_a_vm;
	uint64_t since_ns; /* what the next walk finds new is valid from then, unless 0 */
	unsigned int failed_searches;
	unsigned int second_looks;
};

struct walk {
	struct jit *jit;
	struct luajit *luajit;
	areas_t owned;
	areas_t heaps;
	bool unsettled;
};

static struct vm *add_vm(struct jit *jit, uint64_t global)
{
	struct luajit *luajit = jit->state;
	struct vm *added;

	vec_for_each(vm, &luajit->vms) {
		if (vm->global == global)
			return NULL;
	}
	if (luajit->vms.count == MAX_VMS) {
		jit_warn(jit, "it has over %d VMs; further ones get no names", MAX_VMS);
		return NULL;
	}
	added = vec_add(&luajit->vms);
	added->global = global;
	return added;
}

static void note_flip(struct luajit *luajit, uint64_t start)
{
	vec_for_each(flipped, &luajit->flipped) {
		if (*flipped == start)
			return;
	}
	if (luajit->flipped.count < MAX_FLIPPED)
		*vec_add(&luajit->flipped) = start;
	else
		luajit->flipped_too_many = true;
}

static bool is_anonymous(const struct jit_mapping *mapping)
{
	return !mapping->inode && !mapping->shared &&
	       (!*mapping->path || starts_with(mapping->path, "[heap") ||
		starts_with(mapping->path, "[anon"));
}

/* The kernel merges neighbouring areas into one mapping. */
static int note_areas(void *context, const struct jit_mapping *mapping)
{
	struct jit *jit = context;
	uint64_t size;

	if (!is_anonymous(mapping) || !(mapping->prot & PROT_EXEC))
		return 0;
	for (uint64_t at = mapping->start; at < mapping->end; at += size) {
		size = vm__area_size(jit, at, NULL);
		if (!size || size > mapping->end - at)
			break;
		note_flip(jit->state, at);
		if (mapping->prot & PROT_WRITE)
			jit->tick_ms = POLL_MS;
	}
	return 0;
}

static bool is_owned(const struct walk *walk, uint64_t start)
{
	vec_for_each(area, &walk->owned) {
		if (area->address == start)
			return true;
	}
	return false;
}

static bool has_orphan(struct walk *walk)
{
	vec_for_each(start, &walk->luajit->flipped) {
		if (!is_owned(walk, *start) && vm__area_size(walk->jit, *start, NULL))
			return true;
	}
	return false;
}

/* False if the VM has been closed. */
static bool walk_vm(struct walk *walk, struct vm *vm)
{
	int err = vm__walk(walk->jit, vm, walk->luajit->since_ns, &walk->owned);

	walk->unsettled |= err == -EAGAIN;
	walk->luajit->has_read_a_vm |= err != -ENOENT;
	return err != -ENOENT;
}

static int note_heap(void *heaps, const struct jit_mapping *mapping)
{
	if (is_anonymous(mapping) && mapping->prot == (PROT_READ | PROT_WRITE))
		*vec_add((areas_t *)heaps) =
			(struct jit_symbol){ mapping->start, mapping->end - mapping->start };
	return 0;
}

/* True once every area has its owner. A thread may begin in this page and end in the next. */
static bool search_page(struct walk *walk, uint64_t start)
{
	uint8_t page[PAGE_BYTES + LUA_STATE_HEAD_BYTES] = {};

	if (jit_read(walk->jit, start, page, sizeof(page)) &&
	    jit_read(walk->jit, start, page, PAGE_BYTES))
		return false;
	for (size_t at = 0; at < PAGE_BYTES; at += sizeof(uint64_t)) {
		uint64_t global = vm__global_of(start + at, page + at);
		struct vm *vm = global ? add_vm(walk->jit, global) : NULL;

		if (vm && walk_vm(walk, vm) && !has_orphan(walk))
			return true;
	}
	return false;
}

/* 1 once every area has its owner. */
static int search_heap(struct walk *walk, const struct jit_symbol *heap)
{
	bool in_use[SEARCH_PAGES];

	for (uint64_t left = heap->size / PAGE_BYTES; left;) {
		size_t count = MIN(left, SEARCH_PAGES);
		uint64_t start = heap->address + (left -= count) * PAGE_BYTES;
		int err = jit_pages_in_use(walk->jit, start, count, in_use);

		if (err)
			return err;
		while (count--) {
			if (in_use[count] && search_page(walk, start + count * PAGE_BYTES))
				return 1;
		}
	}
	return 0;
}

/* Downwards, because mappings are handed out that way and a VM is its heap's first object. */
static void search_for_owners(struct walk *walk)
{
	struct luajit *luajit = walk->luajit;
	int result = jit_each_mapping(walk->jit, note_heap, &walk->heaps);

	for (size_t i = walk->heaps.count; !result && i--;)
		result = search_heap(walk, &walk->heaps.items[i]);
	if (result > 0) {
		luajit->failed_searches = 0;
	} else if (has_orphan(walk)) {
		luajit->failed_searches++;
		/* An area is also without an owner if a flush has come between two reads. */
		if (!luajit->has_read_a_vm)
			jit_warn(walk->jit, "its traces get a region label: only LuaJIT 2.1 with "
					    "64-bit references (GC64) can be read");
	}
}

static void walk_known_vms(struct walk *walk)
{
	struct luajit *luajit = walk->luajit;
	size_t kept = 0;

	vec_for_each(vm, &luajit->vms) {
		if (walk_vm(walk, vm))
			luajit->vms.items[kept++] = *vm;
	}
	luajit->vms.count = kept;
}

static int luajit_walk(struct jit *jit)
{
	struct luajit *luajit = jit->state;
	struct walk walk = { jit, luajit };

	/* After a loss, an area may have been unmapped at any time. */
	if (luajit->walked && !jit->last_walk_ns)
		luajit->since_ns = luajit->failed_searches = 0;
	luajit->walked = true;
	if (!jit->last_walk_ns || luajit->flipped_too_many)
		jit_each_mapping(jit, note_areas, jit);
	walk_known_vms(&walk);
	if (luajit->failed_searches < MAX_FAILED_SEARCHES && has_orphan(&walk))
		search_for_owners(&walk);
	vec_free(&walk.owned);
	vec_free(&walk.heaps);
	luajit->flipped.count = 0;
	luajit->flipped_too_many = false;
	if (walk.unsettled && luajit->second_looks++ < MAX_SECOND_LOOKS)
		jit_request_walk(jit);
	/* What a later walk finds may have been announced already, or never be. */
	luajit->since_ns = walk.unsettled || jit->tick_ms ? jit_event_time(jit) : 0;
	return JIT_WALK_COMPLETE;
}

/* A new area's unwind entry covers all of it, and has been taken for one nameless function. */
static bool drop_placeholder(struct jit *jit, uint64_t start, uint64_t size)
{
	const char *name = jit_lookup(jit, start + size - 1, NULL);

	if (!name || !starts_with(name, "[jit ") || vm__area_size(jit, start, NULL) != size)
		return false;
	jit_unload(jit, start + size - 1, 1);
	return true;
}

static void luajit_executable(struct jit *jit, uint64_t start, uint64_t size)
{
	struct luajit *luajit = jit->state;

	/* No trace may be dated before a placeholder, which would then end it. */
	if (drop_placeholder(jit, start, size) || (jit->last_walk_ns && !luajit->since_ns))
		luajit->since_ns = jit_event_time(jit);
	luajit->second_looks = 0;
	note_flip(luajit, start);
	jit_request_walk(jit);
}

/* A flush unmaps every area of a VM, and the next traces may well get the same addresses. */
static void luajit_unmapped(struct jit *jit, uint64_t start, uint64_t size)
{
	struct luajit *luajit = jit->state;

	if (luajit->since_ns || !luajit->walked)
		luajit->since_ns = jit_event_time(jit);
}

static int luajit_decode(struct jit *jit, const struct jit_hit *hit)
{
	if (!hit->failed)
		add_vm(jit, hit->values[0]);
	return 0;
}

static enum jit_detection luajit_detect(struct jit_binary *binary)
{
	return jit_binary_symbol(binary, "luaJIT_setmode", NULL) ? JIT_ABSENT : JIT_PRESENT;
}

static int luajit_bind(struct jit *jit, const struct jit_module *module)
{
	jit->state = jit->state ?: xcalloc(1, sizeof(struct luajit));
	jit_describe(jit, "LuaJIT in %s: traces with their first line and frame, earlier and new",
		     jit_binary_name(module->binary));
	return 0;
}

static void luajit_fork(struct jit *child, const struct jit *parent)
{
	const struct luajit *inherited = parent->state;
	struct luajit *luajit = child->state;

	vec_for_each(vm, &inherited->vms)
		*vec_add(&luajit->vms) = *vm;
}

static void luajit_free(struct jit *jit)
{
	struct luajit *luajit = jit->state;

	vec_free(&luajit->vms);
	vec_free(&luajit->flipped);
	free(luajit);
}

/* A VM's compiler is off until this has been called for it. */
static const struct jit_probe luajit_probes[] = { {
	.symbol = "luaopen_jit",
	.capture.fields = { { JIT_FIELD_VALUE,
			      { JIT_ARG1, .loads = 1, .offsets = { LUA_STATE_GLOBAL } } } },
} };

const struct jit_runtime luajit_runtime = {
	.version = JIT_INTERFACE_VERSION,
	.name = "luajit",
	.probes = luajit_probes,
	.nr_probes = ARRAY_SIZE(luajit_probes),
	.detect = luajit_detect,
	.bind = luajit_bind,
	.walk = luajit_walk,
	.decode = luajit_decode,
	.executable = luajit_executable,
	.unmapped = luajit_unmapped,
	.tick = jit_request_walk,
	.fork = luajit_fork,
	.free = luajit_free,
};
