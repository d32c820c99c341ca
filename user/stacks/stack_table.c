// SPDX-License-Identifier: BSD-2-Clause
#include "stacks/stack_table.h"

static const char incomplete_name[] = "[incomplete]";

const struct location incomplete_location = { incomplete_name, incomplete_name,
					      .flags = LOCATION_MARK };

struct location location__of(const struct frame *frame)
{
	bool is_inlined = frame->is_inlined && frame->kind != FRAME_INTERPRETED;

	return (struct location){
		.name = frame->name,
		.function = frame->function,
		.tier = frame->tier,
		.file = frame->file,
		.runtime = frame->runtime,
		.binary = frame->binary,
		.build_id = frame->build_id,
		.offset = frame->offset,
		.line = frame->line,
		.flags = frame->view | (is_inlined ? LOCATION_INLINED : 0),
	};
}

bool location__view(struct location *location, const struct frame_options *options)
{
	uint32_t flags = location->flags;

	location->flags &= LOCATION_INLINED | LOCATION_MARK;
	if (options->only_sure && (flags & VIEW_UNSURE_LINE)) {
		location->file = NULL;
		location->line = 0;
	}
	if (options->machine_only)
		return !(flags & VIEW_SOURCE_ONLY);
	return !(flags & VIEW_MACHINE_ONLY) && !(options->only_sure && (flags & VIEW_UNSURE));
}

uint32_t stack_table__enter(struct stack_table *table, uint32_t caller, uint32_t location)
{
	struct stack_node node = { caller, location };

	return id_table__add(&table->nodes, &node) + 1;
}

static uint32_t enter(struct stack_table *table, uint32_t caller, const struct location *location)
{
	return stack_table__enter(table, caller, id_table__add(&table->locations, location));
}

uint32_t stack_table__add(struct stack_table *table, const struct stack *stack, bool with_lines)
{
	uint32_t caller = EMPTY_STACK;

	if (stack->end != STACK_COMPLETE && stack->end != STACK_NOT_RECORDED)
		caller = enter(table, caller, &incomplete_location);
	for (size_t i = stack->frames.count; i--;) {
		struct location location = location__of(&stack->frames.items[i]);

		if (!with_lines)
			location.offset = location.line = 0;
		caller = enter(table, caller, &location);
	}
	return caller;
}

void stack_table__free(struct stack_table *table)
{
	id_table__free(&table->locations);
	id_table__free(&table->nodes);
	id_table__free(&table->threads);
}
