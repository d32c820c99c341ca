// SPDX-License-Identifier: BSD-2-Clause
/*
 * score_leaves RECORDING TIER: how well the inlined method at a sample is estimated.
 *
 * The recording is of a JVM with -XX:+DebugNonSafepoints, whose positions are the reference. They
 * are thinned to those that a JVM has without that flag, and each rule then has only these to go
 * by. The input has a line "PID NANOSECONDS ADDRESS" for each sample. The output has one for each
 * rule: the share of right chains, that of chains with a false frame, and the distance of self
 * times.
 */
#include <inttypes.h>

#include "recording/resolver.h"
#include "runtimes/registry.h"
#include "stacks/symbolizer.h"

enum rule {
	REFERENCE,
	LIKELY,
	SURE,
	NEXT_POSITION,
	NR_RULES
};

struct scorer {
	struct jit_source source;
	struct jit_source *recorded;
	enum rule rule;
	struct jit_inlining thinned;
	VEC(struct jit_position) positions;
	struct symbolizer symbolizer;
	unsigned int right, with_false;
};

struct self_time {
	UT_hash_handle hh;
	const char *name;
	int samples[NR_RULES];
};

static struct scorer scorers[NR_RULES];
static struct self_time *self_times;
static unsigned int nr_samples;

static struct place find_code(struct jit_source *source, uint32_t pid, uint64_t time_ns,
			      uint64_t address)
{
	struct jit_source *recorded = container_of(source, struct scorer, source)->recorded;

	return recorded->find(recorded, pid, time_ns, address);
}

/* A call that is no leaf call ends there, or a poll starts: test %eax, (%reg). */
static bool is_safepoint(const struct jit_code *code, uint32_t offset)
{
	const uint8_t *at = (const uint8_t *)code->bytes + offset;

	if (offset < 5 || offset + 3 > code->size)
		return false;
	if (at[-5] == 0xe8 && abs(load_as(int32_t, at - 4)) < 1 << 29)
		return true;
	at += *at == 0x41;
	return at[0] == 0x85 && !(at[1] & 0xb8);
}

static int read_code(struct jit_source *source, const struct span *function, struct jit_code *code)
{
	struct scorer *scorer = container_of(source, struct scorer, source);
	int err = scorer->recorded->read(scorer->recorded, function, code);
	uint32_t begin = 0;

	if (err || !code->inlining || scorer->rule == REFERENCE)
		return err;
	scorer->thinned = *code->inlining;
	scorer->positions.count = 0;
	for (size_t i = 0; i < code->inlining->nr_positions; i++) {
		struct jit_position position = code->inlining->positions[i];

		if (!is_safepoint(code, position.offset))
			continue;
		if (scorer->rule == NEXT_POSITION)
			position.offset = take(begin, position.offset);
		*vec_add(&scorer->positions) = position;
	}
	if (scorer->rule == NEXT_POSITION)
		*vec_add(&scorer->positions) = (struct jit_position){ begin };
	scorer->thinned.is_sparse = scorer->rule != NEXT_POSITION;
	scorer->thinned.positions = scorer->positions.items;
	scorer->thinned.nr_positions = scorer->positions.count;
	code->inlining = &scorer->thinned;
	return 0;
}

static void count_self(enum rule rule, const char *name)
{
	struct self_time *self;

	HASH_FIND_STR(self_times, name, self);
	if (!self) {
		self = xcalloc(1, sizeof(*self));
		self->name = name;
		HASH_ADD_KEYPTR(hh, self_times, name, strlen(name), self);
	}
	self->samples[rule]++;
}

static void score(const struct sample_context *context, uint64_t address, const char *tier)
{
	const struct code_info *truth = NULL;

	for (struct scorer *scorer = scorers; scorer < scorers + NR_RULES; scorer++) {
		struct code_map *map = &scorer->symbolizer.map;
		const struct code_info *info = map->find(map, context, address);
		size_t same = 0;

		truth = truth ?: info;
		if (strcmp(truth->frames->tier, tier) != 0)
			return;
		while (same < MIN(info->nr_frames, truth->nr_frames) &&
		       !strcmp(info->frames[info->nr_frames - 1 - same].name,
			       truth->frames[truth->nr_frames - 1 - same].name))
			same++;
		scorer->right += same == info->nr_frames && same == truth->nr_frames;
		scorer->with_false += same < info->nr_frames;
		count_self(scorer->rule, info->frames->name);
	}
	nr_samples++;
}

static void print_scores(void)
{
	static const char *const names[] = { "reference", "likely", "sure", "next" };

	printf("%u\n", nr_samples);
	for (enum rule rule = LIKELY; nr_samples && rule < NR_RULES; rule++) {
		unsigned int distance = 0;

		for (const struct self_time *self = self_times; self; self = self->hh.next)
			distance += abs(self->samples[rule] - self->samples[REFERENCE]);
		printf("%s %.1f %.1f %.1f\n", names[rule], 100.0 * scorers[rule].right / nr_samples,
		       100.0 * scorers[rule].with_false / nr_samples, 50.0 * distance / nr_samples);
	}
}

int main(int argc, char **argv)
{
	static struct natives natives;
	static struct tasks tasks = { &natives };
	static struct resolver resolver;
	static struct history history;
	static runtimes_t runtimes;
	char line[128], *at;

	if (argc != 3 || history__open(&history, argv[1]))
		return EXIT_FAILURE;
	runtimes__add_built_in(&runtimes);
	resolver__init(&resolver, &history, history.segments.items[0]->boot_id);
	for (enum rule rule = 0; rule < NR_RULES; rule++) {
		struct scorer *scorer = &scorers[rule];

		*scorer = (struct scorer){ { find_code, read_code }, &resolver.source, rule };
		symbolizer__init(
			&scorer->symbolizer, &scorer->source, &tasks,
			(struct runtime_table){ runtimes.items, runtimes.count, runtime__frames });
		scorer->symbolizer.options.only_sure = rule == SURE;
	}
	while (fgets(line, sizeof(line), stdin)) {
		struct sample_context context = { strtoul(line, &at, 10) };

		context.time_ns = strtoull(at, &at, 10);
		score(&context, strtoull(at, NULL, 16), argv[2]);
	}
	print_scores();
	return EXIT_SUCCESS;
}
