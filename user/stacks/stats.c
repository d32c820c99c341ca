// SPDX-License-Identifier: BSD-2-Clause
#include "stacks/stats.h"

#include "jitsnoop/plugin.h"

void stack_stats__add(struct stack_stats *stats, const struct stack *stack)
{
	if (stack->end == STACK_NOT_RECORDED && stack->frames.count == 1)
		return;
	vec_for_each(frame, &stack->frames) {
		stats->interpreted_frames += frame->kind == FRAME_INTERPRETED;
		stats->managed_frames += frame->kind == FRAME_INTERPRETED ||
					 (frame->kind == FRAME_COMPILED &&
					  strcmp(frame->tier, JIT_TIER_TRAMPOLINE) != 0);
	}
	stats->ends[stack->end]++;
	stats->deepest = MAX(stats->deepest, stack->frames.count);
	if (stack->in_jit_code && stack->end != STACK_NOT_RECORDED) {
		stats->jit_stacks++;
		stats->complete_jit_stacks += stack->end == STACK_COMPLETE;
	}
}
