// SPDX-License-Identifier: BSD-2-Clause
/*
 * An executor is a trace and its machine code, in a mapping of its own that goes when it does.
 * Each interpreter lists its executors. One that starts at a loop or a function belongs to a code
 * object; one that starts at another's exit does not, and takes that one's name.
 */
#include "runtimes/cpython/cpython.h"

#define MAX_INTERPRETERS 4096
#define MAX_STEPS 4000000
#define MAX_EXITS 1024
#define MAX_CHAIN 8
#define MAX_CODE_BYTES (1U << 20)
#define EXECUTOR_ARRAY_ITEMS 8
#define MAX_EXECUTORS_PER_CODE 256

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

struct walk {
	struct jit *jit;
	struct cpython *python;
	bool all;
	size_t steps;
	uint64_t code; /* of the executor that the current chain starts with */
	char *name; /* spelt when first needed */
	uint64_t cold_exits[MAX_EXITS]; /* by exit number; executors share them */
};

static char *read_text(const struct walk *walk, uint64_t field)
{
	return python__string(walk->jit, &walk->python->version.offsets,
			      python__pointer(walk->jit, walk->code + field));
}

static char *spell(const struct walk *walk)
{
	__cleanup_free char *function = read_text(walk, walk->python->layout.code_qualname);
	__cleanup_free char *file = read_text(walk, walk->python->layout.code_filename);

	return python__spell(function, file);
}

static void load_with_cfi(struct jit *jit, struct jit_code code)
{
	__cleanup_free uint8_t *bytes =
		code.size <= MAX_CODE_BYTES ? xcalloc(code.size + 1, 1) : NULL;
	__cleanup_vec bytes_t cfi = {};

	if (bytes && !jit_read(jit, code.start, bytes, code.size)) {
		for_arch(cpython_machine)->put_executor_cfi(&cfi, bytes, code.size);
		code.bytes = bytes;
		code.cfi = cfi.items;
		code.cfi_size = cfi.count;
	}
	jit_load(jit, &code);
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
	load_with_cfi(walk->jit,
		      (struct jit_code){ executor->start, executor->size, walk->name, TIER_EXECUTOR,
					 .time_ns = fresh ? fresh->time_ns : 0 });
	if (fresh)
		*fresh = walk->python->fresh.items[--walk->python->fresh.count];
}

/* In 3.13 an exit that has no trace yet leads to a static executor, made at the start. */
static void load_cold_exit(struct walk *walk, const struct executor *executor)
{
	if (walk->all || !jit_lookup(walk->jit, executor->start, NULL))
		load_with_cfi(walk->jit,
			      (struct jit_code){ executor->start, executor->size, "py::<cold exit>",
						 JIT_TIER_STUB,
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
	for (size_t i = 0; i < count; i++) {
		uint64_t target = exits[i].executor;

		if (!target || target == walk->cold_exits[i] || ++walk->steps > MAX_STEPS ||
		    jit_read(walk->jit, target, &side, sizeof(side)))
			continue;
		if (target - statics->address < statics->size) {
			walk->cold_exits[i] = target;
			load_cold_exit(walk, &side);
		} else if (!side.code && side.type == executor->type) {
			load_chain(walk, target, &side, depth + 1);
		}
	}
}

/* An executor is listed before its `code` is set, so the code object must own up to it. */
static bool is_installed(const struct walk *walk, uint64_t address, const struct executor *executor)
{
	const struct python_layout *layout = &walk->python->layout;
	uint64_t array, items[MAX_EXECUTORS_PER_CODE];
	uint32_t count;

	if (!executor->code ||
	    python__pointer(walk->jit, executor->code + OBJECT_TYPE) != layout->code_type)
		return false;
	array = python__pointer(walk->jit, executor->code + layout->code_executors);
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
	uint64_t interpreter =
		layout->interpreters ? python__pointer(jit, layout->interpreters) : 0;
	int err = 0;

	for (size_t i = 0; !err && interpreter && i < MAX_INTERPRETERS; i++) {
		err = walk_list(&walk,
				python__pointer(jit, interpreter + layout->interpreter_executors));
		interpreter = python__pointer(jit, interpreter + layout->interpreter_next);
	}
	return err;
}
