// SPDX-License-Identifier: BSD-2-Clause
#include "recording/resolver.h"

#include "base/search.h"

#define FUNCTION_SHIFT 10

static int compare_lives(const void *first, const void *second)
{
	const struct past_life *a = ((const struct known_life *)first)->life;
	const struct past_life *b = ((const struct known_life *)second)->life;
	int order = COMPARE(a->pid, b->pid) ?: COMPARE(a->from_ns, b->from_ns);

	return order ?: COMPARE(a->id, b->id);
}

static void free_piece(struct piece *piece)
{
	vec_free(&piece->regions);
	free(piece);
}

static void free_index(struct life_index *life)
{
	hash_free(life->pieces, free_piece);
	span_index__free(&life->functions);
	span_index__free(&life->regions);
	replay__close(&life->replay);
	free(life->function_used);
	free(life->name);
	free(life);
}

void resolver__free(struct resolver *resolver)
{
	vec_for_each(known, &resolver->lives) {
		if (known->index)
			free_index(known->index);
	}
	vec_free(&resolver->lives);
}

struct known_life *resolver__find(struct resolver *resolver, pid_t pid, uint64_t time_ns)
{
	size_t before =
		vec_count_leading(known, &resolver->lives,
				  known->life->pid < pid || (known->life->pid == pid &&
							     known->life->from_ns <= time_ns));
	struct known_life *last = before ? &resolver->lives.items[before - 1] : NULL;

	return last && last->life->pid == pid ? last : NULL;
}

struct life_index *resolver__index(const struct resolver *resolver, struct known_life *known)
{
	struct life_index *life = known->index;

	if (life)
		return life;
	life = known->index = xcalloc(1, sizeof(*life));
	life->resolver = resolver;
	replay__open(&life->replay, known->life);
	span_index__build(&life->functions, &life->replay.functions, FUNCTION_SHIFT);
	span_index__build(&life->regions, &life->replay.regions, PIECE_SHIFT);
	life->function_used = xcalloc(life->replay.functions.count, sizeof(bool));
	return life;
}

int life_index__read(struct life_index *life, const struct span *function,
		     struct jitdump_load *load)
{
	int err = replay__read(&life->replay, function, load);

	if (err || !life->resolver->stable_names || !function->kind)
		return err;
	for (size_t i = 0; i < life->resolver->runtimes.count; i++) {
		const struct jit_runtime *runtime = life->resolver->runtimes.items[i];

		if (!runtime->stacks.stable_name ||
		    strcmp(runtime->name, function->kind->runtime) != 0)
			continue;
		free(life->name);
		life->name = xstrdup(load->code.name);
		runtime->stacks.stable_name(life->name);
		if (*life->name)
			load->code.name = life->name;
		break;
	}
	return 0;
}

static void use_label(struct life_index *life, const struct span *region, uint64_t number)
{
	struct piece *piece;

	HASH_FIND(hh, life->pieces, &number, sizeof(number), piece);
	if (!piece) {
		piece = xcalloc(1, sizeof(*piece));
		piece->number = number;
		HASH_ADD(hh, life->pieces, number, sizeof(number), piece);
	}
	/* Samples come roughly in order, so the region is among the last if it is there at all. */
	for (size_t i = piece->regions.count; i--;) {
		if (piece->regions.items[i] == region)
			return;
	}
	*vec_add(&piece->regions) = region;
}

struct place life_index__resolve(struct life_index *life, uint64_t address, uint64_t time_ns)
{
	struct place place = { .function = span_index__find(&life->functions, address, time_ns) };

	if (place.function)
		life->function_used[place.function - life->replay.functions.items] = true;
	else if ((place.region = span_index__find(&life->regions, address, time_ns)))
		use_label(life, place.region, address >> PIECE_SHIFT);
	return place;
}

struct life_index *resolver__index_at(struct resolver *resolver, uint32_t pid, uint64_t time_ns)
{
	struct known_life *known;

	if (resolver->asked.pid == pid && resolver->asked.time_ns == time_ns)
		return resolver->asked.life;
	known = resolver__find(resolver, (pid_t)pid, time_ns);
	resolver->asked.pid = pid;
	resolver->asked.time_ns = time_ns;
	return resolver->asked.life = known ? resolver__index(resolver, known) : NULL;
}

static struct place find_code(struct jit_source *source, uint32_t pid, uint64_t time_ns,
			      uint64_t address)
{
	struct life_index *life =
		resolver__index_at(container_of(source, struct resolver, source), pid, time_ns);
	struct place place = life ? life_index__resolve(life, address, time_ns) : (struct place){};

	if (place.function) {
		/*
		 * Lives are numbered within a segment, and far fewer begin than nanoseconds pass.
		 */
		place.id[0] = life->replay.life->segment->from_ns + life->replay.life->id;
		place.id[1] =
			place.function->offset * NR_NAME_SOURCES + span__source(place.function) + 1;
	}
	return place;
}

static int read_code(struct jit_source *source, const struct span *function, struct jit_code *code)
{
	struct resolver *resolver = container_of(source, struct resolver, source);
	struct jitdump_load load;
	int err;

	if (resolver->reading && resolver->reading != resolver->asked.life)
		replay__rest(&resolver->reading->replay);
	resolver->reading = resolver->asked.life;
	err = life_index__read(resolver->reading, function, &load);
	if (!err)
		*code = load.code;
	return err;
}

void resolver__init(struct resolver *resolver, const struct history *history, const char *boot_id)
{
	resolver->source = (struct jit_source){ find_code, read_code };
	resolver->lives.count = 0;
	vec_for_each(life, &history->lives) {
		if (!strcmp((*life)->segment->boot_id, boot_id))
			vec_add(&resolver->lives)->life = *life;
	}
	vec_sort(&resolver->lives, compare_lives);
}
