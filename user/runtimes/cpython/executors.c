// SPDX-License-Identifier: BSD-2-Clause
/*
 * An executor is a trace and its machine code, in a mapping of its own that goes when it does.
 * Each interpreter lists its executors. One that starts at a loop or a function belongs to a code
 * object; one that starts at another's exit does not, and takes that one's name.
 */
#include "runtimes/cpython/cpython.h"
#include "runtimes/spelling.h"

#define MAX_INTERPRETERS 4096
#define MAX_STEPS 4000000
#define MAX_EXITS 1024
#define MAX_CHAIN 8
#define MAX_CHARACTERS 4096
#define OBJECT_TYPE 8
#define EXECUTOR_ARRAY_ITEMS 8
#define MAX_EXECUTORS_PER_CODE 256

#define STRING_IS_COMPACT 0x20
#define STRING_IS_ASCII 0x40
#define COMPACT_STRING_EXTRA_BYTES 16

/* _PyExecutorObject of 3.13 and 3.14. Its exits follow it. */
struct executor {
	uint64_t references;
	uint64_t type;
	uint64_t unused[7];
	uint64_t next;
	uint64_t previous;
	uint64_t code;
	uint32_t nr_exits;
	uint32_t nr_instructions;
	uint64_t size;
	uint64_t start;
	uint64_t side_entry;
};

struct exit {
	uint64_t unused;
	uint64_t executor;
};

/* PyASCIIObject */
struct string {
	uint64_t head[2];
	uint64_t length;
	uint64_t hash;
	uint64_t state;
};

struct walk {
	struct jit *jit;
	struct cpython *python;
	bool all;
	size_t steps;
	uint64_t code; /* of the executor that the current chain starts with */
	char *name; /* spelt when first needed */
};

static uint64_t read_pointer(struct jit *jit, uint64_t address)
{
	uint64_t pointer;

	return jit_read(jit, address, &pointer, sizeof(pointer)) ? 0 : pointer;
}

/* Adds the str that a field points to. Each of its characters takes one, two or four bytes. */
static int put_string(struct jit *jit, uint64_t field, bytes_t *text)
{
	uint64_t address = read_pointer(jit, field), width, length;
	uint8_t data[MAX_CHARACTERS * sizeof(uint32_t)];
	struct string string;
	int err = jit_read(jit, address, &string, sizeof(string));

	if (err)
		return err;
	width = string.state >> 2 & 7;
	length = MIN(string.length, MAX_CHARACTERS);
	if (!(string.state & STRING_IS_COMPACT) || (width != 1 && width != 2 && width != 4))
		return -EBADMSG;
	address += sizeof(string);
	if (!(string.state & STRING_IS_ASCII))
		address += COMPACT_STRING_EXTRA_BYTES;
	err = jit_read(jit, address, data, length * width);
	for (size_t i = 0; !err && i < length; i++) {
		uint32_t character = 0;

		memcpy(&character, data + i * width, width);
		spelling__put_character(text, character);
	}
	return err;
}

/* As Python's own perf map spells a function. */
static char *spell(const struct walk *walk)
{
	const struct python_layout *layout = &walk->python->layout;
	__cleanup_vec bytes_t text = {};

	spelling__put(&text, "py::");
	if (put_string(walk->jit, walk->code + layout->code_qualname, &text))
		return NULL;
	spelling__put(&text, ":");
	if (put_string(walk->jit, walk->code + layout->code_filename, &text))
		return NULL;
	return spelling__finish(&text);
}

static struct fresh_code *find_fresh(const struct cpython *python, uint64_t start)
{
	vec_for_each(fresh, &python->fresh) {
		if (fresh->start == start)
			return fresh;
	}
	return NULL;
}

/*
 * Addresses are used again at once, so the time must be that of this executor's own mprotect. If
 * that event is still on its way, so is the munmap before it, which undoes what we report here.
 */
static void load(struct walk *walk, const struct executor *executor)
{
	struct fresh_code *fresh = find_fresh(walk->python, executor->start);

	if ((!fresh && !walk->all) || (executor->start | executor->size) % PAGE_BYTES)
		return;
	walk->name = walk->name ?: spell(walk);
	if (!walk->name)
		return;
	jit_load(walk->jit, &(struct jit_code){ executor->start, executor->size, walk->name, "jit",
						.time_ns = fresh ? fresh->time_ns : 0 });
	if (fresh)
		*fresh = walk->python->fresh.items[--walk->python->fresh.count];
}

/* In 3.13 an exit that has no trace yet leads to a static executor, made at the start. */
static void load_cold_exit(struct walk *walk, const struct executor *executor)
{
	if (walk->all || !jit_lookup(walk->jit, executor->start, NULL))
		jit_load(walk->jit, &(struct jit_code){ executor->start, executor->size,
							"py::<cold exit>", JIT_TIER_STUB,
							.time_ns = walk->python->first_walk_ns });
}

static void load_chain(struct walk *walk, uint64_t address, const struct executor *executor,
		       int depth)
{
	const struct jit_symbol *statics = &walk->python->layout.statics;
	size_t count = MIN(executor->nr_exits, MAX_EXITS);
	__cleanup_free struct exit *exits = xcalloc(count + 1, sizeof(*exits));
	struct executor side;

	load(walk, executor);
	if (depth == MAX_CHAIN ||
	    jit_read(walk->jit, address + sizeof(*executor), exits, count * sizeof(*exits)))
		return;
	for (const struct exit *exit = exits; exit < exits + count; exit++) {
		if (!exit->executor || ++walk->steps > MAX_STEPS ||
		    jit_read(walk->jit, exit->executor, &side, sizeof(side)))
			continue;
		if (exit->executor - statics->address < statics->size)
			load_cold_exit(walk, &side);
		else if (!side.code && side.type == executor->type)
			load_chain(walk, exit->executor, &side, depth + 1);
	}
}

/* An executor is listed before its `code` is set, so the code object must own up to it. */
static bool is_installed(const struct walk *walk, uint64_t address, const struct executor *executor)
{
	const struct python_layout *layout = &walk->python->layout;
	uint64_t array, items[MAX_EXECUTORS_PER_CODE];
	uint32_t count;

	if (!executor->code ||
	    read_pointer(walk->jit, executor->code + OBJECT_TYPE) != layout->code_type)
		return false;
	array = read_pointer(walk->jit, executor->code + layout->code_executors);
	if (jit_read(walk->jit, array, &count, sizeof(count)) || count > ARRAY_SIZE(items) ||
	    jit_read(walk->jit, array + EXECUTOR_ARRAY_ITEMS, items, count * sizeof(*items)))
		return false;
	while (count--) {
		if (items[count] == address)
			return true;
	}
	return false;
}

static int walk_list(struct walk *walk, uint64_t address)
{
	struct executor executor;

	for (uint64_t previous = 0; address; previous = take(address, executor.next)) {
		if (++walk->steps > MAX_STEPS)
			return -E2BIG;
		/* The list has changed under us. */
		if (jit_read(walk->jit, address, &executor, sizeof(executor)) ||
		    executor.previous != previous)
			return -EAGAIN;
		if (!walk->all && !walk->python->fresh.count)
			break;
		if (!is_installed(walk, address, &executor))
			continue;
		walk->code = executor.code;
		load_chain(walk, address, &executor, 0);
		free(take(walk->name, NULL));
	}
	return 0;
}

int cpython__walk_executors(struct jit *jit, bool all)
{
	struct walk walk = { jit, jit->state, all };
	const struct python_layout *layout = &walk.python->layout;
	uint64_t interpreter = layout->interpreters ? read_pointer(jit, layout->interpreters) : 0;
	int err = 0;

	for (size_t i = 0; !err && interpreter && i < MAX_INTERPRETERS; i++) {
		err = walk_list(&walk,
				read_pointer(jit, interpreter + layout->interpreter_executors));
		interpreter = read_pointer(jit, interpreter + layout->interpreter_next);
	}
	return err;
}
