// SPDX-License-Identifier: BSD-2-Clause
#include "reports/hottest.h"

#include "base/text.h"
#include "formats/demangle.h"
#include "jitsnoop/plugin.h"

#define ROWS 10
#define MAX_NAME_BYTES 184

struct hot_name {
	char *text;
	uint64_t weight;
};

struct hot_function {
	UT_hash_handle hh;
	uint64_t weight;
	bool in_kernel;
	VEC(struct hot_name) names; /* the heaviest is first */
	char key[];
};

static void count_name(struct hot_function *function, const char *text, uint64_t weight)
{
	struct hot_name *name = NULL, *first;

	vec_for_each(known, &function->names)
		name = strcmp(known->text, text) ? name : known;
	if (!name) {
		name = vec_add(&function->names);
		name->text = xstrdup(text);
	}
	name->weight += weight;
	first = function->names.items;
	if (name->weight > first->weight)
		*name = take(*first, *name);
}

/* The names of one key make one row, under the heaviest of them. */
static void add_row(struct hottest *hottest, const char *key, const char *name, bool in_kernel,
		    uint64_t weight)
{
	size_t size = strlen(key) + 1;
	struct hot_function *function;

	HASH_FIND_STR(hottest->functions, key, function);
	if (!function) {
		function = xcalloc(1, sizeof(*function) + size);
		function->in_kernel = in_kernel;
		memcpy(function->key, key, size);
		HASH_ADD_STR(hottest->functions, key, function);
	}
	count_name(function, name, weight);
	function->weight += weight;
	hottest->weight += weight;
}

static void add_frame(struct hottest *hottest, const struct profile *profile,
		      const struct frame *frame, uint64_t weight)
{
	struct location location = location__of(frame);
	__cleanup_free char *function = profile__label(profile, frame->function, &location);
	__cleanup_free char *name = profile__label(profile, frame->name, &location);

	add_row(hottest, function, name, frame->kind == FRAME_KERNEL, weight);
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
static void add_wait(struct hottest *hottest, const struct profile *profile,
		     const struct thread *thread, const struct stack *stack, uint64_t weight)
{
	const struct frame *native = NULL;
	__cleanup_free char *name = NULL;

	vec_for_each(frame, &stack->frames) {
		if (is_users_function(frame)) {
			add_frame(hottest, profile, frame, weight);
			return;
		}
		if (!native && frame->kind != FRAME_KERNEL && !frame->in_c_library)
			native = frame;
	}
	name = xasprintf("%s [%s]", (native ?: &stack->leaf)->name, thread__label(thread));
	add_row(hottest, name, name, false, weight);
}

void hottest__add(struct hottest *hottest, const struct profile *profile,
		  const struct thread *thread, const struct stack *stack, uint64_t weight)
{
	if (profile->unit == UNIT_WAIT_US)
		add_wait(hottest, profile, thread, stack, weight);
	else
		add_frame(hottest, profile, &stack->leaf, weight);
}

static int compare_weights(const struct hot_function *a, const struct hot_function *b)
{
	return COMPARE(b->weight, a->weight) ?: strcmp(a->key, b->key);
}

/* The columns are those of `perf report --sort symbol`, which also demangles a JIT's names. */
void hottest__print(struct hottest *hottest, FILE *out)
{
	const struct hot_function *function;
	char buffer[MAX_DEMANGLED_BYTES];

	HASH_SORT(hottest->functions, compare_weights);
	function = hottest->functions;
	for (int row = 0; function && row < ROWS; row++, function = function->hh.next) {
		__cleanup_free char *name = text__clean(
			demangle(function->names.items->text, false, buffer), MAX_NAME_BYTES);

		fprintf(out, "%9.2f%%  [%c] %s\n",
			100 * (double)function->weight / (double)hottest->weight,
			function->in_kernel ? 'k' : '.', name);
	}
}

static void free_function(struct hot_function *function)
{
	vec_for_each(name, &function->names)
		free(name->text);
	vec_free(&function->names);
	free(function);
}

void hottest__free(struct hottest *hottest)
{
	hash_free(hottest->functions, free_function);
}
