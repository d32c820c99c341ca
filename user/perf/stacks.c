// SPDX-License-Identifier: BSD-2-Clause
#include "perf/stacks.h"

#include "formats/build_id_cache.h"

/* Gathers the stacks that lack their outer frames, which would otherwise look like roots. */
#define INCOMPLETE_FRAME "[incomplete]"

int stacks__open(struct stacks *stacks, struct perf_data *data, struct resolver *resolver,
		 const struct timebase *timebase)
{
	stacks->natives = (struct natives){ .cache = build_id_cache__find(),
					    .same_boot = timebase->is_this_boot,
					    .ended_wall_ns = timebase->ended_wall_ns };
	stacks->spots = (struct spots){ resolver, &stacks->natives, &stacks->tasks,
					.names_kernel = stacks->tree || stacks->hottest };
	vec_for_each(attr, &data->attrs) {
		if (!stacks->event &&
		    (attr->type != PERF_TYPE_SOFTWARE || attr->config != PERF_COUNT_SW_DUMMY))
			stacks->event = attr;
	}
	return tasks__read(&stacks->tasks, data, &stacks->natives);
}

static struct call_node *enter_thread(struct stacks *stacks, const struct perf_sample *sample)
{
	const char *comm = tasks__comm(&stacks->tasks, sample->tid, sample->time_ns);
	enum stack_end end = stacks->stack.end;
	struct call_tree *tree = stacks->tree;
	struct call_node *node;

	if (!comm || !*comm)
		comm = sample->pid ? "[unknown]" : "swapper";
	node = call_tree__enter(tree, call_tree__begin(tree, sample->period), comm, NULL);
	if (end != STACK_COMPLETE && end != STACK_NOT_RECORDED)
		node = call_tree__enter(tree, node, INCOMPLETE_FRAME, NULL);
	return node;
}

void stacks__add(struct stacks *stacks, const struct viewpoint *view,
		 const struct perf_sample *sample)
{
	struct stack_stats *stats = stacks->stats;
	const struct stack *stack = &stacks->stack;
	bool is_counted = stacks->event && perf_attr__is_same_event(sample->attr, stacks->event);
	struct call_node *node = NULL;
	size_t depth = 0;

	stats->other_events += !is_counted && (stacks->tree || stacks->hottest);
	if (is_counted && stacks->hottest) {
		const struct spot *spot = spots__find(&stacks->spots, view, sample->ip);

		hottest__add(stacks->hottest, spot->name, spot->type == SPOT_KERNEL,
			     sample->period);
	}
	stack__unwind(&stacks->stack, &stacks->spots, view, sample);
	/* With no call chain and no tree, there is nothing to count and no name to look up. */
	if (!stacks->tree && stack->end == STACK_NOT_RECORDED && stack->chain.count == 1) {
		spots__note(&stacks->spots, view, sample->ip);
		return;
	}
	if (is_counted && stacks->tree)
		node = enter_thread(stacks, sample);
	for (size_t i = stack->chain.count; i--;) {
		const struct spot *spot;
		bool interpreted;

		if (is_context_mark(stack->chain.items[i]))
			continue;
		spot = spots__find(&stacks->spots, view, stack->chain.items[i]);
		interpreted = !strcmp(spot->tier, JIT_TIER_INTERPRETER);
		stats->interpreted_frames += interpreted;
		stats->managed_frames +=
			interpreted ||
			(spot->type == SPOT_JIT && strcmp(spot->tier, JIT_TIER_TRAMPOLINE) != 0);
		if (node)
			node = call_tree__enter(stacks->tree, node, spot->name, spot->tier);
		depth++;
	}
	if (node)
		call_tree__end(stacks->tree, node);
	stats->ends[stack->end]++;
	stats->deepest = MAX(stats->deepest, depth);
	stats->dump_bytes = MAX(stats->dump_bytes, sample->attr->sample_stack_user);
	if (spots__find(&stacks->spots, view, sample->ip)->type == SPOT_JIT &&
	    stack->end != STACK_NOT_RECORDED) {
		stats->jit_stacks++;
		stats->complete_jit_stacks += stack->end == STACK_COMPLETE;
	}
}

void stacks__close(struct stacks *stacks)
{
	vec_free(&stacks->stack.chain);
	spots__free(&stacks->spots);
	tasks__free(&stacks->tasks);
	natives__free(&stacks->natives);
}
