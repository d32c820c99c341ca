// SPDX-License-Identifier: BSD-2-Clause
#include "health/findings.h"

#include <bsd/libutil.h>
#include <inttypes.h>

#include "health/compilers.h"

/* While it warms up, HotSpot meets one trap up to four times for each of a few compilations. */
#define MIN_LOOP_OCCASIONS 12
#define MAX_LOOPS 5
/* No function stays that long in a low tier while its compiler has time for it. */
#define MIN_HOT_NS (500 * NS_PER_MS)
#define MIN_HOT_PERCENT 10
#define MAX_IDLE_COMPILER_PERCENT 10
#define MIN_HELD_BACK_PERCENT 30
#define MIN_BUSY_PERCENT 20
#define MIN_BUSY_COMPILATIONS 5
#define MIN_WASTED_PERCENT 80
#define MIN_SAMPLES 10

struct size_text size__format(uint64_t bytes)
{
	struct size_text size;

	humanize_number(size.text, sizeof("1023 MiB"), (int64_t)MIN(bytes, INT64_MAX / 100), "B",
			HN_AUTOSCALE, HN_DECIMAL | HN_IEC_PREFIXES);
	return size;
}

static uint64_t low_ns_of(const struct vitals *vitals, const char *function)
{
	vec_for_each(figures, &vitals->functions) {
		if (figures->function == function)
			return figures->low_ns;
	}
	return 0;
}

static bool is_loop(const struct deopt_site *site)
{
	return site->longest_run >= MIN_LOOP_OCCASIONS && strcmp(site->name, "[unknown]") != 0 &&
	       compilers__advise_on_deopt(site->runtime, site->key.reason);
}

static char *describe_loop(const struct vitals *vitals, const struct deopt_site *site)
{
	__cleanup_free char *place =
		site->key.line ? xasprintf(" at %s:%" PRIu64, site->file, site->key.line) : NULL;
	__cleanup_free char *inlined = NULL;

	if (site->inlined)
		inlined = xasprintf(", in the inlined %s", site->inlined);
	else if (site->inlined_into)
		inlined = xasprintf(", where it is inlined into %s", site->inlined_into);
	return xasprintf("%s was deoptimised %s%" PRIu64 " times%s%s, for the reason \"%s\".",
			 site->name, vitals->skipped_deopts ? "at least " : "", site->count,
			 place ?: "", inlined ?: "", site->key.reason);
}

static int compare_costs(const void *first, const void *second)
{
	const struct finding *a = first, *b = second;

	return COMPARE(b->cost_ns, a->cost_ns) ?: strcmp(a->detail, b->detail);
}

static void free_finding(struct finding *finding)
{
	free(finding->detail);
	free(finding->advice);
}

static bool is_same_loop(const struct deopt_site *a, const struct deopt_site *b)
{
	return a->key.innermost == b->key.innermost && a->key.line == b->key.line &&
	       a->key.reason == b->key.reason && is_loop(b);
}

/* It has its share of the time for deoptimising and compiling, and its functions' slow time. */
static void add_loop(findings_t *findings, const struct vitals *vitals, struct deopt_site loop)
{
	const struct deopt_site *first = NULL;
	uint64_t count = 0, cost_ns = 0;

	vec_for_each(site, &vitals->sites) {
		if (!is_same_loop(&loop, site))
			continue;
		first = first ?: site;
		count += site->count;
		cost_ns += low_ns_of(vitals, site->key.compiled);
	}
	if (!first || first->key.compiled != loop.key.compiled)
		return;
	if (take(loop.count, count) < count)
		loop.inlined_into = NULL;
	cost_ns += (uint64_t)(percent_of(count, vitals->deopts - vitals->skipped_deopts) / 100 *
			      (double)(vitals->deopt_ns + vitals->compile_ns));
	*vec_add(findings) = (struct finding){
		"deopt_loop",
		describe_loop(vitals, &loop),
		xstrdup(compilers__advise_on_deopt(loop.runtime, loop.key.reason)),
		cost_ns,
		loop.name,
		loop.file,
		loop.key.reason,
		loop.key.line,
	};
}

/* One line makes one finding, however many functions it is inlined into. */
static void find_loops(findings_t *findings, const struct vitals *vitals)
{
	vec_for_each(site, &vitals->sites) {
		if (is_loop(site))
			add_loop(findings, vitals, *site);
	}
	vec_sort(findings, compare_costs);
	while (findings->count > MAX_LOOPS)
		free_finding(&findings->items[--findings->count]);
}

static char *advise_on_cache(const struct compiler_state *state)
{
	uint64_t capacity = 0;

	vec_for_each(heap, &state->heaps)
		capacity += heap->capacity_bytes;
	return compilers__advise_on_cache(capacity >> 20);
}

static bool find_full_cache(findings_t *findings, const struct vitals *vitals)
{
	const struct compiler_state *state = &vitals->state;
	const struct heap_figures *fullest = NULL;

	vec_for_each(heap, &state->heaps) {
		if (heap->times_full > (fullest ? fullest->times_full : 0))
			fullest = heap;
	}
	if (!fullest)
		return false;
	*vec_add(findings) = (struct finding){
		"code_cache_full",
		xasprintf(
			"%s, of %s, has been full %" PRIu64 " time%s since the JVM started. %s",
			fullest->name, size__format(fullest->capacity_bytes).text,
			fullest->times_full, fullest->times_full == 1 ? "" : "s",
			state->compiler == JIT_COMPILER_STOPPED
				? "The compiler has stopped, so new hot code stays interpreted."
				: "Each time, the compiler stops until code has been thrown away."),
		advise_on_cache(state),
		vitals->low_ns + vitals->compile_ns,
	};
	return state->compiler == JIT_COMPILER_STOPPED;
}

static char *describe_hot(const struct vitals *vitals, const struct function_figures *function,
			  const char *cause)
{
	bool is_interpreted = !strcmp(function->tier, JIT_TIER_INTERPRETER);

	return xasprintf("%s takes %.0f%% of the CPU time, and stays in the %s%s%s", function->name,
			 percent_of(function->low_ns, vitals->cpu_ns), function->tier,
			 is_interpreted ? "" : " tier", cause);
}

static void add_hot(findings_t *findings, const struct vitals *vitals,
		    const struct function_figures *function, const char *cause, const char *advice)
{
	*vec_add(findings) =
		(struct finding){ "hot_not_compiled", describe_hot(vitals, function, cause),
				  xstrdup(advice), function->low_ns, function->name };
}

/* One finding stands for all the functions that an option holds back. */
static bool find_setting(findings_t *findings, const struct vitals *vitals)
{
	const struct function_figures *hottest = vitals->functions.items;
	__cleanup_free char *cause = NULL, *advice = NULL;

	vec_for_each(function, &vitals->functions)
		hottest = function->low_ns > hottest->low_ns ? function : hottest;
	if (!vitals->state.setting || !hottest || vitals->low_ns < MIN_HOT_NS ||
	    percent_of(vitals->low_ns, vitals->cpu_ns) < MIN_HELD_BACK_PERCENT)
		return false;
	cause = xasprintf(
		", because the process runs with %s. All code that is not optimised takes %.0f%%.",
		vitals->state.setting, percent_of(vitals->low_ns, vitals->cpu_ns));
	advice = xasprintf("Start it without %s.", vitals->state.setting);
	add_hot(findings, vitals, hottest, cause, advice);
	findings->items[findings->count - 1].cost_ns = vitals->low_ns;
	return true;
}

static bool stays_low(const struct vitals *vitals, const struct function_figures *function)
{
	if (function->low_ns < MIN_HOT_NS || function->samples < MIN_SAMPLES ||
	    percent_of(function->low_ns, vitals->cpu_ns) < MIN_HOT_PERCENT ||
	    function->last_high_ns)
		return false;
	vec_for_each(site, &vitals->sites) {
		if (site->key.compiled == function->function && is_loop(site))
			return false;
	}
	return true;
}

static const struct oversized *find_oversized(const struct vitals *vitals, const char *function)
{
	vec_for_each(oversized, &vitals->state.oversized) {
		if (oversized->function == function)
			return oversized;
	}
	return NULL;
}

static const char *advise_on_reuse(const struct compiler_state *state)
{
	return compilers__advise_on_churn(state->runtimes.count ? state->runtimes.items[0] : "",
					  state->comm);
}

static bool is_mostly(uint64_t compilations, const struct vitals *vitals)
{
	return vitals->compilations >= MIN_BUSY_COMPILATIONS &&
	       percent_of(compilations, vitals->compilations) >= MIN_WASTED_PERCENT;
}

static void find_hot(findings_t *findings, const struct vitals *vitals)
{
	vec_for_each(function, &vitals->functions) {
		const struct oversized *oversized = find_oversized(vitals, function->function);
		__cleanup_free char *cause = NULL;

		if (!stays_low(vitals, function))
			continue;
		if (oversized) {
			cause = xasprintf(": it has %" PRIu64
					  " bytes of bytecode, and the limit is %" PRIu64 ".",
					  oversized->bytes, oversized->limit);
			add_hot(findings, vitals, function, cause,
				compilers__advise_on_size(function->runtime));
		} else if (is_mostly(vitals->repeated, vitals)) {
			cause = xasprintf(". Code is made anew before it gets hot: %" PRIu64
					  " of %" PRIu64 " compilations repeated an earlier one.",
					  vitals->repeated, vitals->compilations);
			add_hot(findings, vitals, function, cause, advise_on_reuse(&vitals->state));
		} else if (percent_of(vitals->compile_ns, vitals->cpu_ns) <
			   MAX_IDLE_COMPILER_PERCENT) {
			add_hot(findings, vitals, function,
				", though the compiler has time. The cause cannot be seen from outside.",
				compilers__advise_on_low_tier(function->runtime));
		}
	}
}

/* A JVM throws code away well before its cache is full. */
static char *advise_on_churn(const struct compiler_state *state)
{
	vec_for_each(heap, &state->heaps) {
		if (heap->used_bytes > heap->capacity_bytes / 2)
			return advise_on_cache(state);
	}
	return xstrdup(advise_on_reuse(state));
}

/* A process that warms up compiles as much, but keeps what it has compiled. */
static void find_busy(findings_t *findings, const struct vitals *vitals)
{
	uint64_t wasted = MIN(MAX(vitals->repeated, vitals->unloaded), vitals->compilations);

	if (vitals->compile_ns <= vitals->jit_ns || vitals->samples < MIN_SAMPLES ||
	    percent_of(vitals->compile_ns, vitals->cpu_ns) < MIN_BUSY_PERCENT ||
	    !is_mostly(wasted, vitals))
		return;
	*vec_add(findings) = (struct finding){
		"compiler_busy",
		xasprintf(
			"Compiling takes %.0f%% of the CPU time, and running the compiled code %.0f%%. Of %" PRIu64
			" functions, %" PRIu64 " were compiled again or thrown away.",
			percent_of(vitals->compile_ns, vitals->cpu_ns),
			percent_of(vitals->jit_ns, vitals->cpu_ns), vitals->compilations, wasted),
		advise_on_churn(&vitals->state),
		vitals->compile_ns,
	};
}

/* What an earlier finding explains is not told again. */
findings_t findings__make(const struct vitals *vitals)
{
	findings_t findings = {};
	bool has_stopped;

	find_loops(&findings, vitals);
	has_stopped = find_full_cache(&findings, vitals);
	if (!findings.count)
		find_busy(&findings, vitals);
	if (!has_stopped && !find_setting(&findings, vitals))
		find_hot(&findings, vitals);
	vec_sort(&findings, compare_costs);
	return findings;
}

void findings__free(findings_t *findings)
{
	vec_for_each(finding, findings)
		free_finding(finding);
	vec_free(findings);
}
