// SPDX-License-Identifier: BSD-2-Clause
#include "reports/hottest.h"

#include "base/text.h"
#include "formats/demangle.h"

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

void hottest__add(struct hottest *hottest, const char *key, const char *name, bool in_kernel,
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
