// SPDX-License-Identifier: BSD-2-Clause
#include "sample_log/translation.h"

static struct translated *entry_of(translations_t *entries, size_t id)
{
	if (id >= entries->count)
		vec_grow(entries, id + 1 - entries->count);
	return &entries->items[id];
}

static struct translated find_thread(struct translation *translation, uint32_t id)
{
	const struct thread *thread = &translation->reader->table.threads.items[id];
	struct translated *entry = entry_of(&translation->threads, id);

	if (!entry->is_known) {
		entry->is_known = true;
		entry->is_wanted = sample_filter__takes_thread(translation->filter, thread);
		entry->id =
			entry->is_wanted ? profile__add_thread(translation->profile, thread) : 0;
	}
	return *entry;
}

static struct translated find_location(struct translation *translation, uint32_t id)
{
	struct translated *entry = entry_of(&translation->locations, id);
	struct namer *namer = translation->reader->namer;
	struct profile *profile = translation->profile;
	struct location location;

	if (entry->is_known)
		return *entry;
	location = translation->reader->table.locations.items[id];
	entry->is_known = true;
	entry->is_shown = location__view(&location, translation->frames);
	if (!entry->is_shown)
		return *entry;
	location.name = namer__stable_name(namer, location.runtime, location.name);
	location.function = namer__stable_name(namer, location.runtime, location.function);
	if (!profile->keeps_lines)
		location.offset = location.line = 0;
	entry->is_wanted = sample_filter__takes_location(translation->filter, &location);
	entry->id = id_table__add(&profile->table.locations, &location);
	return *entry;
}

static struct translated find_stack(struct translation *translation, uint32_t stack)
{
	const struct stack_table *table = &translation->reader->table;
	struct translated known = *entry_of(&translation->stacks, stack);

	for (; stack != EMPTY_STACK && !known.is_known; known = translation->stacks.items[stack]) {
		*vec_add(&translation->path) = stack;
		stack = stack_table__node(table, stack)->caller;
	}
	while (translation->path.count) {
		struct translated location;

		stack = translation->path.items[--translation->path.count];
		location = find_location(translation, stack_table__node(table, stack)->location);
		if (location.is_shown)
			known.id = stack_table__enter(&translation->profile->table, known.id,
						      location.id);
		known.is_wanted |= location.is_wanted;
		known.is_known = true;
		translation->stacks.items[stack] = known;
	}
	return known;
}

bool translation__apply(struct translation *translation, struct log_sample *sample)
{
	struct translated thread = find_thread(translation, sample->thread), stack;

	if (!thread.is_wanted)
		return false;
	stack = find_stack(translation, sample->stack);
	sample->thread = thread.id;
	sample->stack = stack.id;
	return stack.is_wanted;
}

void translation__free(struct translation *translation)
{
	vec_free(&translation->locations);
	vec_free(&translation->stacks);
	vec_free(&translation->threads);
	vec_free(&translation->path);
}
