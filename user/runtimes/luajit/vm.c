// SPDX-License-Identifier: BSD-2-Clause
/* LuaJIT publishes no offsets, so each field is found by its shape in the live process. */
#include "runtimes/luajit/vm.h"

#include "runtimes/luajit/trace.h"

/* The main thread lies just before the global state. OpenResty's is 16 bytes larger. */
#define MIN_THREAD_BYTES 96
#define MAX_THREAD_BYTES 160
/* The compiler's state ends about 4 KiB into a block of over 6 KiB. */
#define BLOCK_WORDS 640
#define MAX_TRACES 65535
#define MAX_AREAS 65536
#define MAX_AREA_BYTES (1U << 30)
#define EXIT_STUBS_BYTES 133

/* jit_State.trace, freetrace and sizetrace */
struct trace_array {
	uint64_t slots;
	uint32_t first_free;
	uint32_t size;
};

/* jit_State.mcarea, mctop, mcbot and szmcarea. Traces are added downwards from `top`. */
struct current_area {
	uint64_t start;
	uint64_t top;
	uint64_t bottom;
	uint64_t size;
};

struct walk {
	struct jit *jit;
	struct vm *vm;
	uint64_t time_ns;
	uint64_t block[BLOCK_WORDS];
	areas_t *areas;
	size_t first_area; /* the areas from this one on are this VM's */
};

uint64_t vm__global_of(uint64_t address, const uint8_t head[LUA_STATE_HEAD_BYTES])
{
	uint64_t global = load_as(uint64_t, head + LUA_STATE_GLOBAL);
	uint64_t size = global - address;

	if (size < MIN_THREAD_BYTES || size > MAX_THREAD_BYTES || head[LUA_TYPE_AT] != LUA_THREAD)
		return 0;
	return global;
}

static bool is_open(struct jit *jit, uint64_t global)
{
	uint8_t before[MAX_THREAD_BYTES];

	for (size_t size = MIN_THREAD_BYTES; size <= MAX_THREAD_BYTES; size += sizeof(uint64_t)) {
		if (!jit_read(jit, global - size, before, LUA_STATE_HEAD_BYTES) &&
		    vm__global_of(global - size, before) == global)
			return true;
	}
	return false;
}

uint64_t vm__area_size(struct jit *jit, uint64_t start, uint64_t *next)
{
	struct {
		uint64_t next;
		uint64_t size;
	} link;

	if (start % PAGE_BYTES || jit_read(jit, start, &link, sizeof(link)) ||
	    link.size > MAX_AREA_BYTES || (link.next | link.size) % PAGE_BYTES)
		return 0;
	if (next)
		*next = link.next;
	return link.size;
}

static bool is_current_area(struct walk *walk, size_t word)
{
	struct current_area area = load_as(struct current_area, walk->block + word);

	return area.start && area.start < area.bottom && area.bottom <= area.top &&
	       area.top - area.start <= area.size &&
	       vm__area_size(walk->jit, area.start, NULL) == area.size;
}

static bool is_in_area(const struct walk *walk, uint64_t start, uint64_t size)
{
	for (size_t i = walk->first_area; i < walk->areas->count; i++) {
		const struct jit_symbol *area = &walk->areas->items[i];

		if (start - area->address < area->size &&
		    size <= area->address + area->size - start)
			return true;
	}
	return false;
}

static void list_areas(struct walk *walk, uint64_t start)
{
	while (start && walk->areas->count < MAX_AREAS && !is_in_area(walk, start, 1)) {
		struct jit_symbol area = { start };

		area.size = vm__area_size(walk->jit, area.address, &start);
		if (!area.size)
			return;
		*vec_add(walk->areas) = area;
	}
}

/* Slot 0 is never used. */
static uint64_t *read_slots(struct walk *walk, size_t word, uint32_t *count)
{
	struct trace_array array = load_as(struct trace_array, walk->block + word);
	__cleanup_free uint64_t *slots = NULL;

	if (!array.slots || array.size < 2 || array.size > MAX_TRACES ||
	    array.first_free > array.size)
		return NULL;
	slots = xcalloc(array.size, sizeof(*slots));
	if (jit_read(walk->jit, array.slots, slots, array.size * sizeof(*slots)) || slots[0])
		return NULL;
	*count = array.size;
	return take(slots, NULL);
}

static bool is_trace_array(struct walk *walk, size_t word)
{
	uint32_t count = 0;
	__cleanup_free uint64_t *slots = read_slots(walk, word, &count);
	struct lua_trace trace;

	for (uint32_t i = 1; i < count; i++) {
		if (slots[i] && lua_trace__read(walk->jit, slots[i], i, &trace))
			return is_in_area(walk, trace.code, trace.code_size);
	}
	return false;
}

static uint32_t find_word(struct walk *walk, size_t end, bool (*matches)(struct walk *, size_t))
{
	for (size_t word = 1; word < end; word++) {
		if (matches(walk, word))
			return word;
	}
	return 0;
}

/* Guards that fail jump here, to a `push N; jmp` for each of 32 exits. */
static void load_exit_stubs(struct walk *walk)
{
	enum {
		PUSH = 0x6a,
		JUMP = 0xeb,
		TO_THE_END = 0x7a
	};
	uint8_t code[4];

	for (size_t word = walk->vm->traces_word; word < walk->vm->area_word; word++) {
		uint64_t start = walk->block[word];

		if (start && is_in_area(walk, start, EXIT_STUBS_BYTES) &&
		    !jit_read(walk->jit, start, code, sizeof(code)) && code[0] == PUSH &&
		    code[2] == JUMP && code[3] == TO_THE_END)
			jit_load(walk->jit,
				 &(struct jit_code){ start, EXIT_STUBS_BYTES, "TRACE_EXITS",
						     .time_ns = walk->time_ns });
	}
}

static int load_traces(struct walk *walk)
{
	uint32_t count = 0;
	__cleanup_free uint64_t *slots = read_slots(walk, walk->vm->traces_word, &count);
	struct lua_trace trace;
	uint64_t global = walk->vm->global;
	int err = slots ? 0 : -EAGAIN;

	for (uint32_t i = 1; i < count; i++) {
		if (!slots[i])
			continue;
		/* Its code is made executable a moment before a trace moves out of the block. */
		if (slots[i] - global < sizeof(walk->block) ||
		    !lua_trace__read(walk->jit, slots[i], i, &trace) ||
		    !is_in_area(walk, trace.code, trace.code_size) ||
		    !lua_trace__load(walk->jit, global, slots[i], &trace, walk->time_ns))
			err = -EAGAIN;
	}
	return err;
}

int vm__walk(struct jit *jit, struct vm *vm, uint64_t time_ns, areas_t *areas)
{
	struct walk walk = { jit, vm, time_ns, .areas = areas, .first_area = areas->count };
	size_t last_word = BLOCK_WORDS - sizeof(struct current_area) / sizeof(uint64_t);

	if (!is_open(jit, vm->global) || jit_read(jit, vm->global, walk.block, sizeof(walk.block)))
		return -ENOENT;
	vm->area_word = vm->area_word ?: find_word(&walk, last_word, is_current_area);
	if (vm->area_word)
		list_areas(&walk, walk.block[vm->area_word]);
	if (areas->count == walk.first_area)
		return 0;
	vm->traces_word = vm->traces_word ?: find_word(&walk, vm->area_word, is_trace_array);
	if (!vm->traces_word)
		return -EAGAIN;
	load_exit_stubs(&walk);
	return load_traces(&walk);
}
