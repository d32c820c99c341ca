// SPDX-License-Identifier: BSD-2-Clause
/* Fills a checkup in from the health files. */
#include "base/log.h"
#include "health/vitals.h"
#include "sample_log/health_lines.h"

#define BURST_NS (20 * NS_PER_MS)
#define MAX_PAUSE_NS (10 * NS_PER_SEC)
#define MAX_SITES 65536

struct reading {
	struct health_lines lines;
	struct checkup *checkup;
	struct namer *namer;
};

static const char *text_of(struct reading *reading, json_object *object, const char *key)
{
	const char *text = json__string(object, key);

	return *text ? namer__text(reading->namer, text) : NULL;
}

/* What the name has in common with those of the function's other tiers. */
static const char *function_of(struct reading *reading, const char *runtime, const char *name)
{
	return namer__frame(reading->namer, runtime ?: "", TIER_JIT, name ?: "").function;
}

static size_t length_of(json_object *array)
{
	return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

static void read_lists(struct reading *reading, struct compiler_state *state, json_object *object)
{
	json_object *runtimes = json_object_object_get(object, "runtimes");
	json_object *heaps = json_object_object_get(object, "code_heaps");
	json_object *oversized = json_object_object_get(object, "oversized");

	for (size_t i = 0; i < length_of(runtimes); i++)
		*vec_add(&state->runtimes) = namer__text(
			reading->namer,
			json_object_get_string(json_object_array_get_idx(runtimes, i)) ?: "");
	for (size_t i = 0; i < length_of(heaps); i++) {
		json_object *heap = json_object_array_get_idx(heaps, i);

		*vec_add(&state->heaps) = (struct heap_figures){
			text_of(reading, heap, "name") ?: "", json__number(heap, "used_bytes"),
			json__number(heap, "capacity_bytes"), json__number(heap, "times_full")
		};
	}
	for (size_t i = 0; i < length_of(oversized); i++) {
		json_object *function = json_object_array_get_idx(oversized, i);

		*vec_add(&state->oversized) =
			(struct oversized){ function_of(reading, json__string(function, "runtime"),
							json__string(function, "name")),
					    json__number(function, "bytes"),
					    json__number(function, "limit") };
	}
}

static void read_state(struct reading *reading, struct compiler_state *state,
		       const struct health_line *line)
{
	json_object *object = line->object;

	if (line->time_ns < state->time_ns)
		return;
	compiler_state__free(state);
	*state = (struct compiler_state){
		.time_ns = line->time_ns,
		.ended_ns = state->ended_ns,
		.comm = text_of(reading, object, "comm") ?: "",
		.setting = text_of(reading, object, "setting"),
		.sees_deopts =
			json_object_get_boolean(json_object_object_get(object, "sees_deopts")),
		.code_bytes = json__number(object, "code_bytes"),
	};
	for (enum jit_compiler each = JIT_COMPILER_ON; each < NR_JIT_COMPILER_STATES; each++) {
		if (!strcmp(json__string(object, "compiler"), jit_compiler__word(each)))
			state->compiler = each;
	}
	read_lists(reading, state, object);
}

static void read_counts(struct reading *reading, struct vitals *vitals,
			const struct health_line *line)
{
	uint64_t skipped = json__number(line->object, "skipped_deopts");

	json_object_object_foreach(health_line__compilations(line), tier, count)
	{
		vitals__tier(vitals, namer__text(reading->namer, tier))->compilations +=
			json_object_get_uint64(count);
		vitals->compilations += json_object_get_uint64(count);
	}
	vitals->repeated += json__number(line->object, "repeated");
	vitals->unloaded += json__number(line->object, "unloaded");
	vitals->skipped_deopts += skipped;
	vitals->deopts += skipped;
}

static void count_deopt(struct deopt_site *site, uint64_t time_ns)
{
	uint64_t pause_ns = MAX(time_ns, site->occasion_ns) - MIN(time_ns, site->occasion_ns);

	site->count++;
	if (pause_ns < BURST_NS)
		return;
	site->occasion_ns = time_ns;
	site->run = pause_ns > MAX_PAUSE_NS ? 1 : site->run + 1;
	site->longest_run = MAX(site->longest_run, site->run);
}

static void read_deopt(struct reading *reading, struct vitals *vitals,
		       const struct health_line *line)
{
	json_object *object = line->object;
	struct deopt_site site = {
		.runtime = text_of(reading, object, "runtime"),
		.name = text_of(reading, object, "name"),
		.inlined = text_of(reading, object, "inlined"),
		.inlined_into = text_of(reading, object, "inlined_into"),
		.file = text_of(reading, object, "file"),
	};
	uint32_t id;

	vitals->deopts++;
	site.key = (struct deopt_key){
		function_of(reading, site.runtime, site.inlined_into ?: site.name),
		function_of(reading, site.runtime, site.inlined ?: site.name),
		text_of(reading, object, "reason"),
		site.file ? json__number(object, "line") : 0,
	};
	if (!site.runtime || !site.name || !site.key.reason || vitals->sites.count == MAX_SITES)
		return;
	id = id_table__add_by_key(&vitals->sites, &site, sizeof(site.key));
	count_deopt(&vitals->sites.items[id], line->time_ns);
}

static void read_line(struct health_lines *lines, const struct health_line *line)
{
	struct reading *reading = container_of(lines, struct reading, lines);
	const pids_t *pids = &reading->checkup->query.filter.pids;
	struct vitals *vitals;

	if (pids->count && !pids__contain(pids, (pid_t)line->pid))
		return;
	vitals = checkup__process(reading->checkup, line->pid);
	vitals->is_in_window |= line->time_ns >= lines->since_ns;
	if (!strcmp(line->event, "state"))
		read_state(reading, &vitals->state, line);
	else if (!strcmp(line->event, "end"))
		vitals->state.ended_ns = MAX(vitals->state.ended_ns, line->time_ns);
	else if (!strcmp(line->event, "counts"))
		read_counts(reading, vitals, line);
	else if (!strcmp(line->event, "deopt"))
		read_deopt(reading, vitals, line);
}

void checkup__read_events(struct checkup *checkup, const struct selection *selection)
{
	struct reading reading = {
		{ read_line, selection->since_ns, selection->until_ns ?: NEVER, true },
		checkup,
		&checkup->query.namer,
	};

	vec_for_each(path, &selection->recordings) {
		health_lines__read(&reading.lines, *path);
		if (take(reading.lines.damaged, 0))
			log_warn("parts of the health files in %s cannot be read, and are left out",
				 *path);
	}
}
