// SPDX-License-Identifier: BSD-2-Clause
#include "runtimes/dotnet/compiles.h"

#include "base/hash.h"

#define MAX_COMPILES 100000

struct clr_compile {
	UT_hash_handle hh;
	uint64_t method;
	uint64_t time_ns;
	char *dynamic_name;
};

static void drop(struct clr_compiles *compiles, struct clr_compile *compile)
{
	HASH_DEL(compiles->by_method, compile);
	compiles->nr_dynamic -= !!compile->dynamic_name;
	free(compile->dynamic_name);
	free(compile);
}

static struct clr_compile *find(const struct clr_compiles *compiles, uint64_t method)
{
	struct clr_compile *compile;

	HASH_FIND(hh, compiles->by_method, &method, sizeof(method), compile);
	return compile;
}

void clr_compiles__note(struct clr_compiles *compiles, uint64_t method, const char *dynamic_name,
			uint64_t time_ns, uint64_t stale_ns)
{
	struct clr_compile *compile = find(compiles, method);

	/* Of two versions that one walk finds, the earlier must not be dated by the later. */
	if (compile && !dynamic_name && compile->time_ns >= stale_ns)
		return;
	if (compile || HASH_COUNT(compiles->by_method) == MAX_COMPILES)
		drop(compiles, compile ?: compiles->by_method);
	compile = xcalloc(1, sizeof(*compile));
	compile->method = method;
	compile->time_ns = time_ns;
	compile->dynamic_name = dynamic_name ? xstrdup(dynamic_name) : NULL;
	compiles->nr_dynamic += !!dynamic_name;
	HASH_ADD(hh, compiles->by_method, method, sizeof(method), compile);
}

/* A dynamic method's descriptor is used again for others, so its name must match too. */
uint64_t clr_compiles__take(struct clr_compiles *compiles, uint64_t method,
			    const char *dynamic_name)
{
	struct clr_compile *compile = find(compiles, method);
	uint64_t time_ns;

	if (!compile || (dynamic_name && !starts_with(compile->dynamic_name ?: "", dynamic_name)))
		return 0;
	time_ns = compile->time_ns;
	drop(compiles, compile);
	return time_ns;
}

void clr_compiles__forget(struct clr_compiles *compiles, uint64_t before_ns)
{
	while (compiles->by_method && compiles->by_method->time_ns < before_ns)
		drop(compiles, compiles->by_method);
}
