// SPDX-License-Identifier: BSD-2-Clause
/* Fills a checkup in from the samples. */
#include "health/compilers.h"
#include "health/vitals.h"

/* What a stack is doing, by its frames inside the innermost one of a runtime. */
struct activity {
	const char *compiling; /* a tier, or NULL */
	uint32_t own_stack; /* without the helpers at its end, whose time is their caller's */
	bool is_deoptimising;
	bool is_in_jit_code;
	bool is_known;
};

struct reading {
	struct query query;
	struct checkup *checkup;
	struct profile profile;
	VEC(struct activity) stacks;
};

static bool is_users_code(const struct location *location)
{
	return location->runtime && location->tier && strcmp(location->tier, JIT_TIER_STUB) != 0;
}

/* One compiler may use parts of another, so the outermost frame decides. */
static struct activity classify(const struct stack_table *table, uint32_t stack)
{
	struct activity activity = { .is_known = true };

	while (compilers__is_helper(stack_table__leaf(table, stack)) &&
	       stack_table__node(table, stack)->caller != EMPTY_STACK)
		stack = stack_table__node(table, stack)->caller;
	activity.own_stack = stack;
	for (; stack != EMPTY_STACK; stack = stack_table__node(table, stack)->caller) {
		const struct location *location = stack_table__leaf(table, stack);

		if (is_users_code(location)) {
			activity.is_in_jit_code = strcmp(location->tier, JIT_TIER_INTERPRETER) != 0;
			break;
		}
		activity.compiling = compilers__tier_of_frame(location) ?: activity.compiling;
		activity.is_deoptimising |= compilers__deoptimises(location);
	}
	return activity;
}

static struct activity activity_of(struct reading *reading, uint32_t stack)
{
	if (stack >= reading->stacks.count)
		vec_grow(&reading->stacks, stack + 1 - reading->stacks.count);
	if (!reading->stacks.items[stack].is_known)
		reading->stacks.items[stack] = classify(&reading->profile.table, stack);
	return reading->stacks.items[stack];
}

static struct function_figures *figures_of(struct vitals *vitals, const struct location *location)
{
	uint32_t id = id_table__add_by_key(&vitals->functions,
					   &(struct function_figures){ location->function },
					   sizeof(location->function));

	return &vitals->functions.items[id];
}

/* A function that is inlined into optimised code has been optimised too. */
static void count_functions(struct vitals *vitals, const struct stack_table *table, uint32_t stack,
			    const struct log_sample *sample)
{
	const struct location *location = stack_table__leaf(table, stack);
	bool is_low = compilers__is_low_tier(location->runtime, location->tier);
	struct function_figures *figures = NULL;

	if (!is_users_code(location))
		return;
	for (; stack != EMPTY_STACK; stack = stack_table__node(table, stack)->caller) {
		location = stack_table__leaf(table, stack);
		figures = figures_of(vitals, location);
		if (!is_low)
			figures->last_high_ns = MAX(figures->last_high_ns, sample->time_ns);
		if (!(location->flags & LOCATION_INLINED))
			break;
	}
	if (!is_low || !figures || !is_users_code(location))
		return;
	vitals->low_ns += sample->weight_ns;
	figures->low_ns += sample->weight_ns;
	figures->samples++;
	if (sample->time_ns >= figures->last_low_ns) {
		figures->last_low_ns = sample->time_ns;
		figures->runtime = location->runtime;
		figures->name = location->name;
		figures->tier = location->tier;
	}
}

static void count_sample(struct query *query, const struct log_sample *sample)
{
	struct reading *reading = container_of(query, struct reading, query);
	const struct stack_table *table = &reading->profile.table;
	const struct thread *thread = &table->threads.items[sample->thread];
	struct vitals *vitals = checkup__process(reading->checkup, thread->pid);
	struct activity activity = activity_of(reading, sample->stack);
	const char *compiling = compilers__tier_of_thread(thread) ?: activity.compiling;
	const char *tier = stack_table__leaf(table, sample->stack)->tier;

	vitals->samples++;
	vitals->cpu_ns += sample->weight_ns;
	if (compiling) {
		vitals->compile_ns += sample->weight_ns;
		vitals__tier(vitals, namer__text(&query->namer, compiling))->compile_ns +=
			sample->weight_ns;
		return;
	}
	vitals__tier(vitals, tier ?: namer__text(&query->namer, TIER_NATIVE))->run_ns +=
		sample->weight_ns;
	if (activity.is_deoptimising)
		vitals->deopt_ns += sample->weight_ns;
	else if (activity.is_in_jit_code)
		vitals->jit_ns += sample->weight_ns;
	count_functions(vitals, table, activity.own_stack, sample);
}

int checkup__read_samples(struct checkup *checkup, const struct selection *selection)
{
	struct reading reading = { checkup->query, checkup, { .keeps_threads = true } };
	int err;

	reading.query.profile = &reading.profile;
	reading.query.on_sample = count_sample;
	err = query__run(&reading.query, selection, SIDE_CURRENT, &checkup->result);
	checkup->query.namer = reading.query.namer;
	checkup->has_samples = checkup->result.covered.count;
	profile__clear(&reading.profile);
	vec_free(&reading.stacks);
	return err;
}
