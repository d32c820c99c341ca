// SPDX-License-Identifier: BSD-2-Clause
#include "reports/profile.h"

#include "jitsnoop/plugin.h"

/* Gathers the stacks that lack their outer frames, which would otherwise look like roots. */
#define INCOMPLETE_FRAME "[incomplete]"

static const char *name_thread(const struct sample *sample)
{
	if (sample->thread_name && *sample->thread_name)
		return sample->thread_name;
	return sample->context.pid ? "[unknown]" : "swapper";
}

/* NULL if the name is to stand as it is. */
static char *add_line(const struct profile *profile, const char *name, const struct frame *frame)
{
	return profile->with_lines && frame->line
		       ? xasprintf("%s (%s:%u)", name, frame->file, frame->line)
		       : NULL;
}

static void add_to_table(struct profile *profile, const struct frame *frame, uint64_t weight)
{
	__cleanup_free char *function = add_line(profile, frame->function, frame);
	__cleanup_free char *name = add_line(profile, frame->name, frame);

	hottest__add(&profile->hottest, function ?: frame->function, name ?: frame->name,
		     frame->kind == FRAME_KERNEL, weight);
}

static void add_to_tree(struct profile *profile, const struct sample *sample,
			const struct stack *stack)
{
	struct call_tree *tree = &profile->tree;
	struct call_node *node = call_tree__begin(tree, sample->weight);

	node = call_tree__enter(tree, node, name_thread(sample), NULL);
	if (stack->end != STACK_COMPLETE && stack->end != STACK_NOT_RECORDED)
		node = call_tree__enter(tree, node, INCOMPLETE_FRAME, NULL);
	for (size_t i = stack->frames.count; i--;) {
		const struct frame *frame = &stack->frames.items[i];
		__cleanup_free char *name = add_line(profile, frame->name, frame);

		node = call_tree__enter(tree, node, name ?: frame->name, frame->tier);
	}
	call_tree__end(tree, node);
}

void profile__weigh_waits(struct profile *profile)
{
	profile->is_of_waits = profile->tree.periods_differ = true;
}

static bool is_users_function(const struct frame *frame)
{
	return (frame->kind == FRAME_COMPILED || frame->kind == FRAME_INTERPRETED) &&
	       !frame->is_unnamed && strcmp(frame->tier, JIT_TIER_STUB) != 0 &&
	       strcmp(frame->tier, JIT_TIER_BARRIER) != 0;
}

/*
 * Every wait ends in the scheduler, so its row is the innermost function of a runtime. Failing that
 * it is the innermost one outside the C library, with the thread's name: a runtime's idle threads
 * would otherwise add up to the first row.
 */
static void add_wait(struct profile *profile, const struct sample *sample,
		     const struct stack *stack)
{
	const struct frame *native = NULL;
	__cleanup_free char *name = NULL;

	vec_for_each(frame, &stack->frames) {
		if (is_users_function(frame)) {
			add_to_table(profile, frame, sample->weight);
			return;
		}
		if (!native && frame->kind != FRAME_KERNEL && !frame->in_c_library)
			native = frame;
	}
	name = xasprintf("%s [%s]", (native ?: &stack->leaf)->name, name_thread(sample));
	hottest__add(&profile->hottest, name, name, false, sample->weight);
}

void profile__add(struct profile *profile, const struct sample *sample, const struct stack *stack)
{
	if (profile->keeps_hottest && profile->is_of_waits)
		add_wait(profile, sample, stack);
	else if (profile->keeps_hottest)
		add_to_table(profile, &stack->leaf, sample->weight);
	if (profile->keeps_tree)
		add_to_tree(profile, sample, stack);
}

void profile__free(struct profile *profile)
{
	call_tree__free(&profile->tree);
	hottest__free(&profile->hottest);
}
