// SPDX-License-Identifier: BSD-2-Clause
#include "stacks/stats.h"

#include "jitsnoop/plugin.h"

void stack_stats__add(struct stack_stats *stats, const struct stack *stack)
{
	vec_for_each(frame, &stack->frames) {
		stats->interpreted_frames += frame->kind == FRAME_INTERPRETED;
		stats->unnamed_frames += frame->is_unnamed;
		stats->managed_frames += frame->kind == FRAME_INTERPRETED ||
					 (frame->kind == FRAME_COMPILED &&
					  strcmp(frame->tier, JIT_TIER_TRAMPOLINE) != 0);
	}
	stats->leaves++;
	stats->estimated_leaves += stack->leaf.is_estimated;
	if (stack->end == STACK_NOT_RECORDED && !stack->user_from)
		return;
	stats->ends[stack->end]++;
	stats->deepest = MAX(stats->deepest, stack->frames.count);
	if (stack->in_jit_code && stack->end != STACK_NOT_RECORDED) {
		stats->jit_stacks++;
		stats->complete_jit_stacks += stack->end == STACK_COMPLETE;
	}
}
