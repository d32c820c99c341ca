// SPDX-License-Identifier: BSD-2-Clause
#include "stacks/anchors.h"

#include "arch/arch.h"
#include "base/search.h"
#include "formats/inlining.h"

#define MAX_CODE_BYTES (1U << 20)
/* From a check to the call of its slow path. */
#define MAX_STRAIGHT_STEPS 48
#define NONE UINT32_MAX

enum direction {
	ANCHOR_AHEAD,
	ANCHOR_BEHIND
};

struct instruction {
	uint32_t offset;
	struct flow flow;
	uint32_t successors[2]; /* the next one and a jump's target, or NONE */
	uint32_t first_jump, next_jump; /* the list of those that jump to one instruction */
	uint32_t own_scope; /* from a position, or NONE */
	uint32_t anchor; /* its scope if it is one, or NONE */
	int callee; /* enum jit_callee, or -1 until it is needed */
	struct {
		uint32_t scope, distance;
	} nearest[2];
};

struct graph {
	const struct jit_code *code;
	VEC(struct instruction) all;
	classify_fn classify;
	void *context;
};

/* The instruction that starts at the offset, or NONE. */
static uint32_t index_at(const struct graph *graph, uint64_t offset)
{
	size_t index = vec_count_leading(each, &graph->all, each->offset < offset);

	return index < graph->all.count && graph->all.items[index].offset == offset ? index : NONE;
}

static void decode(struct graph *graph)
{
	const struct jit_code *code = graph->code;
	struct code_cursor cursor = { code->bytes, code->size, code->start };
	struct flow flow;

	for (uint32_t offset = 0; arch->decode_flow(&cursor, &flow);
	     offset = cursor.address - code->start)
		*vec_add(&graph->all) = (struct instruction){
			offset, flow,	      { NONE, NONE },
			NONE,	NONE,	      NONE,
			NONE,	.callee = -1, .nearest = { { 0, NONE }, { 0, NONE } }
		};
	vec_for_each(each, &graph->all) {
		enum flow_kind kind = each->flow.kind;
		size_t next = each - graph->all.items + 1;

		if ((kind == FLOW_NEXT || kind == FLOW_BRANCH || kind == FLOW_CALL) &&
		    next < graph->all.count)
			each->successors[0] = next;
		if (kind == FLOW_BRANCH || kind == FLOW_JUMP)
			each->successors[1] = index_at(graph, each->flow.target - code->start);
	}
}

/* Gives how many positions do not belong to a call. */
static size_t place_positions(struct graph *graph)
{
	const struct jit_inlining *inlining = graph->code->inlining;
	size_t others = 0;

	for (size_t i = 0; i < inlining->nr_positions; i++) {
		const struct jit_position *position = &inlining->positions[i];
		uint32_t index = index_at(graph, position->offset);
		struct instruction *owner;

		if (index == NONE)
			continue;
		owner = &graph->all.items[index];
		if (index && owner[-1].flow.kind == FLOW_CALL)
			owner--;
		else
			others++;
		owner->anchor = owner->own_scope = position->scope;
	}
	return others;
}

/* The scope of the slow path that straight code leads to from there, or NONE. */
static uint32_t find_slow_path(struct graph *graph, uint32_t index)
{
	for (int steps = 0; index != NONE && steps < MAX_STRAIGHT_STEPS; steps++) {
		struct instruction *each = &graph->all.items[index];

		if (each->flow.kind == FLOW_NEXT || each->flow.kind == FLOW_JUMP) {
			index = each->successors[each->flow.kind == FLOW_JUMP];
			continue;
		}
		if (each->flow.kind != FLOW_CALL || each->own_scope == NONE || !each->flow.target)
			break;
		if (each->callee < 0)
			each->callee = (int)graph->classify(graph->context, each->flow.target);
		if (each->callee == JIT_CALLEE_TRAP)
			each->successors[0] = NONE;
		return each->callee == JIT_CALLEE_FUNCTION ? NONE : each->own_scope;
	}
	return NONE;
}

/* The way into a slow path is cut, since the code seldom takes it. */
static void anchor_checks(struct graph *graph)
{
	const struct jit_inlining *inlining = graph->code->inlining;

	vec_for_each(each, &graph->all) {
		for (size_t way = 2;
		     each->flow.kind == FLOW_BRANCH && each->anchor == NONE && way--;) {
			each->anchor = find_slow_path(graph, each->successors[way]);
			if (each->anchor != NONE)
				each->successors[way] = NONE;
		}
	}
	for (size_t i = 0; i < inlining->nr_faults; i++) {
		uint32_t index = index_at(graph, inlining->faults[i].offset);
		uint32_t scope =
			find_slow_path(graph, index_at(graph, inlining->faults[i].handler));

		if (index != NONE && graph->all.items[index].anchor == NONE)
			graph->all.items[index].anchor = scope;
	}
}

/* The prologue, which nothing leads to, and each return belong to the compiled function. */
static void link_jumps(struct graph *graph)
{
	vec_for_each(each, &graph->all) {
		struct instruction *target;

		if (each->anchor == NONE && (!each->offset || each->flow.kind == FLOW_RETURN))
			each->anchor = 0;
		if (each->successors[1] == NONE)
			continue;
		target = &graph->all.items[each->successors[1]];
		each->next_jump = take(target->first_jump, each - graph->all.items);
	}
}

struct search {
	struct instruction *all;
	enum direction direction;
	VEC(uint32_t) queue;
};

static void reach(struct search *search, uint32_t index, uint32_t scope, uint32_t distance)
{
	if (index == NONE || search->all[index].nearest[search->direction].distance != NONE)
		return;
	search->all[index].nearest[search->direction].scope = scope;
	search->all[index].nearest[search->direction].distance = distance;
	*vec_add(&search->queue) = index;
}

/* Breadth first, from all anchors at once. */
static void spread(struct graph *graph, enum direction direction)
{
	struct instruction *all = graph->all.items;
	struct search search = { all, direction };

	for (uint32_t i = 0; i < graph->all.count; i++) {
		if (all[i].anchor != NONE)
			reach(&search, i, all[i].anchor, 0);
	}
	for (size_t done = 0; done < search.queue.count; done++) {
		uint32_t index = search.queue.items[done];
		uint32_t scope = all[index].nearest[direction].scope;
		uint32_t distance = all[index].nearest[direction].distance + 1;

		if (direction == ANCHOR_BEHIND) {
			reach(&search, all[index].successors[0], scope, distance);
			reach(&search, all[index].successors[1], scope, distance);
			continue;
		}
		if (index && all[index - 1].successors[0] == index)
			reach(&search, index - 1, scope, distance);
		for (uint32_t jump = all[index].first_jump; jump != NONE;
		     jump = all[jump].next_jump)
			reach(&search, jump, scope, distance);
	}
	vec_free(&search.queue);
}

static struct estimate by_anchors(const struct instruction *each)
{
	enum direction nearer =
		each->nearest[ANCHOR_BEHIND].distance < each->nearest[ANCHOR_AHEAD].distance
			? ANCHOR_BEHIND
			: ANCHOR_AHEAD;

	return (struct estimate){ each->offset, each->nearest[nearer].scope,
				  each->nearest[!nearer].scope, each->own_scope != NONE };
}

/* Each position then ends the code that it describes. */
static struct estimate by_next_position(const struct jit_inlining *inlining, uint32_t offset)
{
	const struct jit_position *last = inlining__position(inlining, offset);
	const struct jit_position *next = last ? last + 1 : inlining->positions;
	uint32_t scope = next < inlining->positions + inlining->nr_positions ? next->scope : 0;

	return (struct estimate){ offset, scope, scope };
}

void estimates__make(estimates_t *estimates, const struct jit_code *code, classify_fn classify,
		     void *context)
{
	struct graph graph = { code, .classify = classify, .context = context };
	size_t others;
	bool is_dense;

	if (!code->bytes || code->size > MAX_CODE_BYTES)
		return;
	decode(&graph);
	others = place_positions(&graph);
	/* As with -XX:+DebugNonSafepoints. Without it, the only others are a few polls in loops. */
	is_dense = others > 3 && others > code->inlining->nr_positions / 2;
	if (!is_dense) {
		anchor_checks(&graph);
		link_jumps(&graph);
		spread(&graph, ANCHOR_AHEAD);
		spread(&graph, ANCHOR_BEHIND);
	}
	vec_for_each(each, &graph.all)
		*vec_add(estimates) = is_dense ? by_next_position(code->inlining, each->offset)
					       : by_anchors(each);
	vec_free(&graph.all);
}

const struct estimate *estimates__find(const estimates_t *estimates, uint64_t offset)
{
	size_t count = vec_count_leading(each, estimates, each->offset <= offset);

	return count ? &estimates->items[count - 1] : NULL;
}
