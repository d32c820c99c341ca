// SPDX-License-Identifier: BSD-2-Clause
#include "export/stacks.h"

#include <inttypes.h>

#include "base/files.h"
#include "base/log.h"
#include "export/cache.h"

/* Gathers the stacks that lack their outer frames, which would otherwise look like roots. */
#define INCOMPLETE_FRAME "[incomplete]"

static bool is_this_boot(const char *boot_id)
{
	__cleanup_close int fd = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
	__cleanup_free char *ours = xstrdup(boot_id);

	return *boot_id && !file__read_at(fd, ours, strlen(boot_id), 0) && !strcmp(ours, boot_id);
}

static uint64_t wall_time_of_end(const struct history *history, const char *boot_id)
{
	uint64_t wall_ns = 0;

	vec_for_each(clock, &history->clocks) {
		for (size_t i = 0; i < NR_CLOCKS; i++) {
			if (clock_names[i].id == CLOCK_REALTIME &&
			    !strcmp(clock->segment->boot_id, boot_id))
				wall_ns = clock->reading.time_ns + clock->reading.offsets_ns[i];
		}
	}
	return wall_ns;
}

int stacks__open(struct stacks *stacks, struct perf_data *data, struct resolver *resolver,
		 const struct history *history, const char *boot_id)
{
	stacks->natives = (struct natives){ .cache = cache__find(),
					    .same_boot = is_this_boot(boot_id),
					    .ended_wall_ns = wall_time_of_end(history, boot_id) };
	stacks->spots = (struct spots){ resolver, &stacks->natives, &stacks->tasks };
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

	if (!tree)
		return NULL;
	if (sample->attr != stacks->event) {
		stacks->stats->other_events++;
		return NULL;
	}
	tree->root.samples++;
	node = call_tree__enter(tree, &tree->root,
				comm && *comm ? comm
				: sample->pid ? "[unknown]"
					      : "swapper",
				NULL);
	return end == STACK_COMPLETE || end == STACK_NOT_RECORDED
		       ? node
		       : call_tree__enter(tree, node, INCOMPLETE_FRAME, NULL);
}

void stacks__add(struct stacks *stacks, const struct viewpoint *view,
		 const struct perf_sample *sample)
{
	struct stack_stats *stats = stacks->stats;
	const struct stack *stack = &stacks->stack;
	struct call_node *node;
	size_t depth = 0;

	stack__unwind(&stacks->stack, &stacks->spots, view, sample);
	node = enter_thread(stacks, sample);
	for (size_t i = stack->chain.count; i--;) {
		const struct spot *spot;
		bool interpreted;

		if (is_context_mark(stack->chain.items[i]))
			continue;
		spot = spots__find(&stacks->spots, view, stack->chain.items[i]);
		interpreted = !strcmp(spot->tier, JIT_TIER_INTERPRETER);
		stats->interpreted_frames += interpreted;
		stats->managed_frames += interpreted || spot->type == SPOT_JIT;
		if (node)
			node = call_tree__enter(stacks->tree, node, spot->name, spot->tier);
		depth++;
	}
	if (node)
		node->own_samples++;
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

static const char *explain(enum stack_end end, size_t dump_bytes)
{
	switch (end) {
	case STACK_DUMP_TOO_SMALL:
		return dump_bytes < MAX_DUMP_BYTES
			       ? "the stack is deeper than its dump; use --call-graph dwarf,65528"
			       : "the stack is deeper than the largest dump; --call-graph fp goes further through code with frame pointers";
	case STACK_DUMP_CUT:
		return "the kernel could not copy all of the stack, as at a page that is swapped out or not used yet";
	case STACK_TOO_DEEP:
		return dump_bytes
			       ? "the stack has too many frames"
			       : "the kernel's limit on frames; raise sysctl kernel.perf_event_max_stack, or use --call-graph dwarf";
	case STACK_NO_FRAME_POINTER:
		return "code without frame pointers; use --call-graph dwarf";
	case STACK_NO_JIT_RULE:
		return "JIT code without unwind data that holds";
	case STACK_NO_NATIVE_RULE:
		return "native code without unwind data that holds";
	case STACK_NO_BINARY:
		return "a native binary is gone or has changed; export while the target runs";
	default:
		return "code that is neither in the recording nor in a file";
	}
}

/* Rounded down, so that 100% means all. */
static double percent(uint64_t part, uint64_t whole)
{
	uint64_t tenths = part * 1000 / whole;

	return (double)tenths / 10;
}

void stack_stats__summarize(const struct stack_stats *stats)
{
	enum stack_end worst = STACK_DUMP_TOO_SMALL;
	uint64_t total = stats->ends[STACK_COMPLETE];
	__cleanup_free char *jit = NULL;
	__cleanup_free char *frames = NULL;

	if (stats->other_events)
		log_warn("folded stacks and flame graphs count only the first event; %" PRIu64
			 " samples are of others",
			 stats->other_events);
	for (enum stack_end end = worst; end < NR_STACK_ENDS; end++) {
		total += stats->ends[end];
		worst = stats->ends[end] > stats->ends[worst] ? end : worst;
	}
	if (!total)
		return;
	if (stats->jit_stacks)
		jit = xasprintf(" (%.1f%% of those in JIT code)",
				percent(stats->complete_jit_stacks, stats->jit_stacks));
	if (stats->managed_frames)
		frames = xasprintf("; %.1f%% of the runtimes' frames are interpreted",
				   percent(stats->interpreted_frames, stats->managed_frames));
	log_info("%.1f%% of %" PRIu64 " stacks are complete%s%s",
		 percent(stats->ends[STACK_COMPLETE], total), total, jit ?: "", frames ?: "");
	if (stats->ends[worst])
		log_info("main cause of broken stacks (%" PRIu64 " of %" PRIu64 "): %s",
			 stats->ends[worst], total - stats->ends[STACK_COMPLETE],
			 explain(worst, stats->dump_bytes));
}
