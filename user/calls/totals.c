// SPDX-License-Identifier: BSD-2-Clause
#include "calls/totals.h"

#include <bpf/bpf.h>

#include "calls.skel.h"
#include "calls/sleds.h"

struct bucket {
	struct bucket_key key;
	uint64_t count;
};

struct function_totals {
	struct call_key key;
	struct call_totals totals;
};

typedef VEC(struct bucket) buckets_t;

static int compare_calls(const void *left, const void *right)
{
	const struct call_key *a = left, *b = right;

	return COMPARE(a->pid, b->pid) ?: COMPARE(a->function, b->function);
}

static int compare_buckets(const void *left, const void *right)
{
	const struct bucket_key *a = left, *b = right;

	return compare_calls(a, b) ?: COMPARE(a->floor_ns, b->floor_ns);
}

/* Adds every entry of a map to a vector whose items are a `key` and a value. */
#define read_map(map, vec, value)                                               \
	for (typeof(*(vec)->items) entry, *last = NULL;                         \
	     !bpf_map_get_next_key(bpf_map__fd(map), last, &entry.key) &&       \
	     !bpf_map_lookup_elem(bpf_map__fd(map), &entry.key, &entry.value);) \
	*(last = vec_add(vec)) = entry

static uint64_t middle_of(uint64_t floor_ns)
{
	int width_bits = 64 - __builtin_clzll(floor_ns | 1) - BUCKET_BITS;

	return floor_ns + (width_bits > 0 ? 1ULL << (width_bits - 1) : 0);
}

static uint64_t percentile(const struct bucket *first, const struct bucket *end,
			   const struct call_totals *totals, unsigned int percent)
{
	uint64_t rank = howmany(totals->timed * percent, 100), seen = 0;

	for (const struct bucket *bucket = first; bucket < end; bucket++) {
		seen += bucket->count;
		if (seen >= rank && rank < totals->timed)
			return MIN(MAX(middle_of(bucket->key.floor_ns), totals->min_ns),
				   totals->max_ns);
	}
	return totals->max_ns;
}

void totals__read(struct calls *calls, rows_t *rows)
{
	__cleanup_vec VEC(struct function_totals) functions = {};
	__cleanup_vec buckets_t buckets = {};
	const struct bucket *first, *end;

	read_map(calls->bpf->maps.call_totals, &functions, totals);
	read_map(calls->bpf->maps.call_buckets, &buckets, count);
	vec_sort(&functions, compare_calls);
	vec_sort(&buckets, compare_buckets);
	/* One that belongs to no function ends the last histogram. */
	vec_add(&buckets);
	end = buckets.items;
	vec_for_each(function, &functions) {
		for (first = end; !compare_calls(end, function); end++)
			continue;
		*vec_add(rows) = (struct row){
			.pid = (pid_t)function->key.pid,
			.name = xstrdup(sleds__function(calls->sleds, function->key.function).name),
			.partial = sleds__had_gap(calls->sleds, &function->key),
			.totals = function->totals,
			.median_ns = percentile(first, end, &function->totals, 50),
			.p99_ns = percentile(first, end, &function->totals, 99),
		};
	}
}
