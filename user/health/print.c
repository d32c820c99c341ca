// SPDX-License-Identifier: BSD-2-Clause
#include "health/print.h"

#include <inttypes.h>

#include "base/json.h"
#include "health/compilers.h"
#include "health/findings.h"

struct unseen {
	const char *key, *text;
};

typedef VEC(struct unseen) unseen_t;

/* Do its compilers show in samples? A stripped V8 has neither their names nor any probe. */
static bool sees_compiling(const struct vitals *vitals)
{
	vec_for_each(runtime, &vitals->state.runtimes) {
		if (compilers__always_show(*runtime))
			return true;
	}
	return vitals->compile_ns || vitals->state.sees_deopts;
}

static unseen_t list_unseen(const struct checkup *checkup, const struct vitals *vitals)
{
	const struct compiler_state *state = &vitals->state;
	unseen_t unseen = {};

	if (!checkup->has_samples)
		*vec_add(&unseen) =
			(struct unseen){ "cpu", "CPU time, as the recording has no samples" };
	else if (!sees_compiling(vitals))
		*vec_add(&unseen) = (struct unseen){ "compile_cpu", "the time spent compiling" };
	if (!state->sees_deopts)
		*vec_add(&unseen) = (struct unseen){ "deopts", "deoptimisations" };
	if (!state->compiler)
		*vec_add(&unseen) = (struct unseen){ "compiler", "whether the compiler is on" };
	if (!state->heaps.count)
		*vec_add(&unseen) = (struct unseen){ "code_capacity", "the capacity for code" };
	return unseen;
}

static double seconds_of(uint64_t ns)
{
	return (double)ns / NS_PER_SEC;
}

static void print_time(bool is_seen, uint64_t ns, const struct vitals *vitals, FILE *out)
{
	if (is_seen && ns)
		fprintf(out, " %8.2f s %5.1f%%", seconds_of(ns), percent_of(ns, vitals->cpu_ns));
	else
		fprintf(out, " %17s", "-");
}

static void print_tiers(const struct checkup *checkup, const struct vitals *vitals, FILE *out)
{
	if (vitals->tiers.count)
		fprintf(out, "  %-12s %17s %13s %17s\n", "Tier", "Running", "Compilations",
			"Compiling");
	vec_for_each(tier, &vitals->tiers) {
		fprintf(out, "  %-12s", tier->tier);
		print_time(checkup->has_samples, tier->run_ns, vitals, out);
		if (tier->compilations)
			fprintf(out, " %13" PRIu64, tier->compilations);
		else
			fprintf(out, " %13s", "-");
		print_time(checkup->has_samples, tier->compile_ns, vitals, out);
		fputc('\n', out);
	}
	if (vitals->samples && sees_compiling(vitals))
		fprintf(out,
			"  Compiling: %.1f%% of the CPU time, against %.1f%% in compiled code and what it calls\n",
			percent_of(vitals->compile_ns, vitals->cpu_ns),
			percent_of(vitals->jit_ns, vitals->cpu_ns));
}

static void print_state(const struct vitals *vitals, FILE *out)
{
	const struct compiler_state *state = &vitals->state;

	if (state->sees_deopts)
		fprintf(out, "  Deoptimisations: %" PRIu64 "\n", vitals->deopts);
	if (state->compiler)
		fprintf(out, "  Compiler: %s%s%s\n", jit_compiler__word(state->compiler),
			state->setting ? ", with " : "", state->setting ?: "");
	if (!state->heaps.count)
		fprintf(out, "  Code: %s\n", size__format(state->code_bytes).text);
	vec_for_each(heap, &state->heaps)
		fprintf(out, "  %s: %s of %s (%.0f%%)\n", heap->name,
			size__format(heap->used_bytes).text,
			size__format(heap->capacity_bytes).text,
			percent_of(heap->used_bytes, heap->capacity_bytes));
}

static void print_process(const struct checkup *checkup, const struct vitals *vitals, FILE *out)
{
	__cleanup(findings__free) findings_t findings = findings__make(vitals);
	__cleanup_vec unseen_t unseen = list_unseen(checkup, vitals);

	fprintf(out, "PID %u (%s)", vitals->pid, vitals->state.comm);
	vec_for_each(runtime, &vitals->state.runtimes)
		fprintf(out, ", %s", *runtime);
	if (checkup->has_samples)
		fprintf(out, ": %.2f s of CPU", seconds_of(vitals->cpu_ns));
	fputc('\n', out);
	print_tiers(checkup, vitals, out);
	print_state(vitals, out);
	vec_for_each(each, &unseen)
		fprintf(out, "%s%s", each == unseen.items ? "  Cannot be seen: " : "; ",
			each->text);
	fputs(unseen.count ? "\n" : "", out);
	fputs(findings.count ? "" : "  No findings.\n", out);
	vec_for_each(finding, &findings) {
		fprintf(out, "\n  %s", finding->kind);
		if (checkup->has_samples)
			fprintf(out, ", %.2f s of CPU", seconds_of(finding->cost_ns));
		fprintf(out, "\n    %s\n    Advice: %s\n", finding->detail, finding->advice);
	}
}

void checkup__print(const struct checkup *checkup, FILE *out)
{
	for (const struct vitals *vitals = checkup->processes; vitals; vitals = vitals->hh.next) {
		print_process(checkup, vitals, out);
		fputs(vitals->hh.next ? "\n" : "", out);
	}
}

/* The figure is that at an offset in struct tier_figures. */
static json_object *by_tier(const struct vitals *vitals, size_t offset)
{
	json_object *object = json_object_new_object();

	vec_for_each(tier, &vitals->tiers) {
		uint64_t value = load_as(uint64_t, (const char *)tier + offset);

		if (value)
			json_object_object_add(object, tier->tier, json_object_new_uint64(value));
	}
	return object;
}

#define BY_TIER(vitals, field) by_tier(vitals, offsetof(struct tier_figures, field))

static void add_lists(json_object *object, const struct checkup *checkup,
		      const struct vitals *vitals)
{
	__cleanup_vec unseen_t unseen = list_unseen(checkup, vitals);
	json_object *runtimes = json_object_new_array(), *keys = json_object_new_array(),
		    *heaps = vitals->state.heaps.count ? json_object_new_array() : NULL;

	vec_for_each(runtime, &vitals->state.runtimes)
		json_object_array_add(runtimes, json_object_new_string(*runtime));
	vec_for_each(each, &unseen)
		json_object_array_add(keys, json_object_new_string(each->key));
	vec_for_each(heap, &vitals->state.heaps) {
		json_object *figures = json_object_new_object();

		json__add_string(figures, "name", heap->name);
		json__add_number(figures, "used_bytes", heap->used_bytes);
		json__add_number(figures, "capacity_bytes", heap->capacity_bytes);
		json__add_number(figures, "times_full", heap->times_full);
		json_object_array_add(heaps, figures);
	}
	if (heaps)
		json__add(object, "code_heaps", heaps);
	json__add(object, "runtimes", runtimes);
	json__add(object, "unseen", keys);
}

static void print_figures(const struct checkup *checkup, const struct vitals *vitals, FILE *out)
{
	__cleanup_json json_object *object = json_object_new_object();
	const struct compiler_state *state = &vitals->state;

	json__add_number(object, "pid", vitals->pid);
	json__add_string(object, "comm", state->comm);
	if (checkup->has_samples) {
		json__add_number(object, "cpu_ns", vitals->cpu_ns);
		json__add(object, "run_ns_by_tier", BY_TIER(vitals, run_ns));
		json__add_number(object, "compiled_code_ns", vitals->jit_ns);
	}
	if (checkup->has_samples && sees_compiling(vitals)) {
		json__add_number(object, "compile_ns", vitals->compile_ns);
		json__add(object, "compile_ns_by_tier", BY_TIER(vitals, compile_ns));
	}
	json__add_number(object, "compilations", vitals->compilations);
	json__add(object, "compilations_by_tier", BY_TIER(vitals, compilations));
	if (state->sees_deopts) {
		json__add_number(object, "deopts", vitals->deopts);
		json__add_number(object, "skipped_deopts", vitals->skipped_deopts);
	}
	json__add_string(object, "compiler", jit_compiler__word(state->compiler));
	json__add_string(object, "setting", state->setting);
	json__add_number(object, "code_bytes", state->code_bytes);
	add_lists(object, checkup, vitals);
	fprintf(out, "%s\n", json__line(object));
}

static void print_finding(const struct checkup *checkup, uint32_t pid,
			  const struct finding *finding, FILE *out)
{
	__cleanup_json json_object *object = json_object_new_object();

	json__add_number(object, "pid", pid);
	json__add_string(object, "finding", finding->kind);
	json__add_string(object, "detail", finding->detail);
	json__add_string(object, "advice", finding->advice);
	if (checkup->has_samples)
		json__add_number(object, "cost_ns", finding->cost_ns);
	json__add_string(object, "name", finding->name);
	json__add_string(object, "file", finding->file);
	if (finding->line)
		json__add_number(object, "line", finding->line);
	json__add_string(object, "reason", finding->reason);
	fprintf(out, "%s\n", json__line(object));
}

void checkup__print_json(const struct checkup *checkup, FILE *out)
{
	for (const struct vitals *vitals = checkup->processes; vitals; vitals = vitals->hh.next) {
		__cleanup(findings__free) findings_t findings = findings__make(vitals);

		print_figures(checkup, vitals, out);
		vec_for_each(finding, &findings)
			print_finding(checkup, vitals->pid, finding, out);
	}
}
