// SPDX-License-Identifier: BSD-2-Clause
/*
 * A side trace is named after the place at which it leaves its parent, but PHP does not keep which
 * exit that is. It marks the exits that have one, and turns the parent's jumps to them into jumps
 * to the side traces. Exits are numbered as their code is made, so the jumps nearby tell which.
 */
#include "runtimes/php/sides.h"

#include "arch/arch.h"

#define MAX_EXITS 512
#define MAX_CODE_BYTES (1U << 20)
#define EXIT_IS_COMPILED 1

struct exit {
	uint64_t opline, function;
	uint32_t flags;
};

/* The first jump to an exit, or to a side trace. */
struct jump {
	uint64_t target;
	int exit; /* or -1 */
};

typedef VEC(struct exit) exits_t;
typedef VEC(struct jump) jumps_t;

static bool fits(const struct php *php, const struct exit *exit)
{
	return (!exit->opline || php__is_cached(php, exit->opline)) &&
	       (!exit->function || php__is_cached(php, exit->function));
}

/* An exit has grown from version to version. */
static bool read_exits(exits_t *exits, const struct php *php, struct reader *reader,
		       const struct php_trace *parent)
{
	for (size_t stride = 32; stride <= 48 && parent->nr_exits <= MAX_EXITS; stride += 8) {
		struct exit exit;

		exits->count = 0;
		while (exits->count < parent->nr_exits &&
		       !reader__read(reader, parent->exits + exits->count * stride, &exit,
				     sizeof(exit)) &&
		       fits(php, &exit))
			*vec_add(exits) = exit;
		if (exits->count == parent->nr_exits)
			return true;
	}
	return false;
}

static size_t index_of(const jumps_t *jumps, uint64_t target)
{
	size_t index = 0;

	while (index < jumps->count && jumps->items[index].target != target)
		index++;
	return index;
}

static void read_jumps(jumps_t *jumps, struct reader *reader, const struct php_trace *parent)
{
	size_t size = MIN(parent->code_size, MAX_CODE_BYTES);
	__cleanup_free uint8_t *code = xcalloc(size + 1, 1);
	struct code_cursor cursor = { code, size, parent->code };
	struct flow flow;

	reader__copy(reader, parent->code, code, size);
	while (jumps->count < 2 * MAX_EXITS && arch->decode_flow(&cursor, &flow)) {
		struct jump jump = { flow.target };

		if ((flow.kind != FLOW_BRANCH && flow.kind != FLOW_JUMP) || !flow.target ||
		    flow.target - parent->code < size ||
		    index_of(jumps, flow.target) < jumps->count)
			continue;
		jump.exit = php__exit_at(reader, flow.target);
		/* Any other trace that it leads to is older. */
		if (jump.exit >= 0 || flow.target > parent->code)
			*vec_add(jumps) = jump;
	}
}

/*
 * The exit's number, or -1. It is certain if the jumps to side traces between two jumps to exits
 * are as many as the exits between those two that have a side trace.
 */
static int find_exit(const exits_t *exits, const jumps_t *jumps, uint64_t side_code)
{
	size_t index = index_of(jumps, side_code), first = index, end = index, count = 0;
	int found = -1, low, high;

	if (index >= jumps->count)
		return -1;
	while (first && jumps->items[first - 1].exit < 0)
		first--;
	while (end < jumps->count && jumps->items[end].exit < 0)
		end++;
	low = first ? jumps->items[first - 1].exit : -1;
	high = end < jumps->count ? jumps->items[end].exit : INT_MAX;
	for (int number = low + 1; number < MIN(high, (int)exits->count); number++) {
		if (exits->items[number].flags & EXIT_IS_COMPILED && first + count++ == index)
			found = number;
	}
	return count == end - first ? found : -1;
}

static struct php_place place_of(struct reader *reader, const struct exit *exit)
{
	if (!exit->opline)
		return (struct php_place){};
	return (struct php_place){ exit->function,
				   reader__number(reader, exit->opline + PHP_OPLINE_LINE,
						  sizeof(uint32_t)) };
}

/* What all the exits that have side traces agree on. */
static struct php_place common_place(struct reader *reader, const exits_t *exits)
{
	struct php_place common = {};
	bool is_first = true;

	vec_for_each(exit, exits) {
		struct php_place place = place_of(reader, exit);

		if (!(exit->flags & EXIT_IS_COMPILED))
			continue;
		if (take(is_first, false))
			common = place;
		else if (place.function != common.function)
			common = (struct php_place){};
		else if (place.line != common.line)
			common.line = 0;
	}
	return common;
}

static size_t count_compiled(const exits_t *exits)
{
	size_t count = 0;

	vec_for_each(exit, exits)
		count += exit->flags & EXIT_IS_COMPILED;
	return count;
}

struct php_place php__find_side(const struct php *php, struct reader *reader,
				const struct php_trace *parent, const struct php_trace *side)
{
	__cleanup_vec exits_t exits = {};
	__cleanup_vec jumps_t jumps = {};
	int number;

	if (!read_exits(&exits, php, reader, parent))
		return (struct php_place){};
	if (count_compiled(&exits) > 1)
		read_jumps(&jumps, reader, parent);
	number = find_exit(&exits, &jumps, side->code);
	return number < 0 ? common_place(reader, &exits) : place_of(reader, &exits.items[number]);
}
