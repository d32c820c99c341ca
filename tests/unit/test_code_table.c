// SPDX-License-Identifier: BSD-2-Clause
/* Seeded random histories, against a model that keeps the owner of every byte. */
#include "observer/code.h"
#include "observer/dispatch.h"
#include "unit.h"

#define BASE 0x10000
#define SPACE 512
#define MAX_SIZE 24
#define SEEDS 200
#define STEPS 300

struct model {
	int owner[SPACE + MAX_SIZE]; /* the number in the function's name, or 0 */
};

struct rig {
	struct context context;
	struct slot slot;
	struct process *process;
	struct model model;
	unsigned int seed;
	int last_name;
	uint64_t time_ns;
	bool is_walking;
};

static int roll(struct rig *rig, int sides)
{
	return rand_r(&rig->seed) % sides;
}

static void model_erase(struct model *model, int start, int end)
{
	for (int at = start; at < end; at++) {
		int name = model->owner[at];

		for (size_t i = 0; name && i < ARRAY_SIZE(model->owner); i++)
			model->owner[i] = model->owner[i] == name ? 0 : model->owner[i];
	}
}

static void model_put(struct model *model, int start, int size, int name)
{
	model_erase(model, start, start + size);
	for (int at = start; at < start + size; at++)
		model->owner[at] = name;
}

static void assert_table(const struct table *table, const struct model *model)
{
	uint64_t bytes = 0;

	for (size_t at = 0; at < ARRAY_SIZE(model->owner); at++) {
		const struct function *function = table__first_in(table, BASE + at, BASE + at + 1);

		assert_int_equal(function ? strtol(function->name, NULL, 10) : 0, model->owner[at]);
		bytes += !!function;
	}
	assert_int_equal(table->code_bytes, bytes);
}

/* Also gives the range, as a start and a size. */
static void load(struct rig *rig, struct model *model, int *start, int *size)
{
	__cleanup_free char *name = xasprintf("%d", ++rig->last_name);

	*start = roll(rig, SPACE);
	*size = 1 + roll(rig, MAX_SIZE);
	assert_int_equal((rig->is_walking ? code__stage : code__load)(
				 rig->process, kind__get("test", NULL, false),
				 &(struct jit_code){ BASE + *start, *size, name }, rig->time_ns),
			 0);
	model_put(model, *start, *size, rig->last_name);
}

static void move(struct rig *rig)
{
	const struct function *function =
		table__first_in(rig->process->table, BASE + roll(rig, SPACE), UINT64_MAX);
	int to = roll(rig, SPACE), from, size, name;

	if (!function || function->range.start == (uint64_t)BASE + to)
		return;
	from = (int)(function->range.start - BASE);
	size = (int)range__size(&function->range);
	name = rig->model.owner[from];
	assert_int_equal(code__move(rig->process, BASE + from, BASE + to, rig->time_ns), 0);
	model_erase(&rig->model, from, from + 1);
	model_put(&rig->model, to, size, name);
}

/* A load or an unload. What it touches is erased from `walked` too. */
static void event(struct rig *rig, struct model *walked)
{
	int start = roll(rig, SPACE), size = 1 + roll(rig, MAX_SIZE);

	rig->time_ns++;
	if (roll(rig, 3)) {
		load(rig, &rig->model, &start, &size);
	} else {
		code__unload(rig->process, BASE + start, BASE + start + size, rig->time_ns);
		model_erase(&rig->model, start, start + size);
	}
	model_erase(walked, start, start + size);
}

static void walk_with_racing_events(struct rig *rig)
{
	struct model walked = {};
	int start, size;

	code__begin_walk(rig->process, false);
	rig->is_walking = true;
	for (int i = roll(rig, 10); i--;)
		load(rig, &walked, &start, &size);
	rig->is_walking = false;
	assert_table(rig->process->table, &rig->model);
	for (int i = roll(rig, 10); i--;)
		event(rig, &walked);
	code__finish_merge(rig->process);
	for (start = 0; start < SPACE; start += size) {
		for (size = 1; start + size < SPACE + MAX_SIZE &&
			       walked.owner[start + size] == walked.owner[start];)
			size++;
		if (walked.owner[start])
			model_put(&rig->model, start, size, walked.owner[start]);
	}
}

static void run_history(unsigned int seed)
{
	struct rig rig = { .seed = seed, .time_ns = 1, .slot.exited = END_SENT };
	struct table *forked = NULL;
	struct model at_fork = {};

	rig.process = dispatch__new(&rig.context, &rig.slot, 1, false);
	for (int step = 0; step < STEPS; step++) {
		int choice = roll(&rig, 20);

		if (choice == 0) {
			table__put(forked);
			forked = table__share(rig.process->table);
			at_fork = rig.model;
		} else if (choice == 1) {
			walk_with_racing_events(&rig);
		} else if (choice < 6) {
			move(&rig);
		} else {
			event(&rig, &(struct model){});
		}
		assert_table(rig.process->table, &rig.model);
	}
	if (forked)
		assert_table(forked, &at_fork);
	table__put(forked);
	dispatch__free(rig.process);
}

static void table_follows_the_model(void **state)
{
	for (unsigned int seed = 1; seed <= SEEDS; seed++)
		run_history(seed);
}

static void regions_follow_the_model(void **state)
{
	struct ranges regions = {};
	int prot[SPACE + MAX_SIZE] = {};
	unsigned int seed = 1;

	for (int step = 0; step < 20 * STEPS; step++) {
		int start = rand_r(&seed) % SPACE, end = start + 1 + rand_r(&seed) % MAX_SIZE;
		int wanted = rand_r(&seed) % 3;
		struct region piece;

		if (wanted)
			regions__set(&regions, start, end, wanted, "[jit]");
		else
			regions__clear(&regions, start, end);
		while (start < end)
			prot[start++] = wanted;
		for (uint64_t at = 0; at < ARRAY_SIZE(prot); at = piece.range.end) {
			int found = regions__first_piece(&regions, at, ARRAY_SIZE(prot), &piece)
					    ? piece.prot
					    : 0;

			/* Like neighbours have been merged. */
			assert_true(!at || prot[at - 1] != found);
			for (uint64_t i = at; i < piece.range.end; i++)
				assert_int_equal(prot[i], found);
		}
	}
	regions__clear(&regions, 0, UINT64_MAX);
}

static void watched_bits_cover_exactly_the_range(void **state)
{
	const uint64_t granule = 1ULL << WATCH_SHIFT, start = 60 * granule;
	struct slot slot = {};

	assert_false(slot_watch(&slot, start, 10 * granule, true));
	for (uint64_t at = 0; at < 64 * WATCH_WORDS; at++)
		assert_int_equal(slot_watch(&slot, at * granule, 1, false), at >= 60 && at < 70);
	assert_true(slot_watch(&slot, 71 * granule, 1ULL << 40, false));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(table_follows_the_model),
		cmocka_unit_test(regions_follow_the_model),
		cmocka_unit_test(watched_bits_cover_exactly_the_range),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
