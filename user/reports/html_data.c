// SPDX-License-Identifier: BSD-2-Clause
/*
 * A profile as the page's JSON; page/profile.js describes it. It holds only what the counts refer
 * to, so a page that is passed on tells nothing of what a filter has left out.
 */
#include <inttypes.h>
#include <zlib.h>

#include "base/json.h"
#include "reports/functions.h"
#include "reports/html.h"
#include "reports/short_names.h"

/* The profile's tables, cut down and numbered anew. */
struct page_data {
	const struct profile *profile;
	struct stack_table table;
	ID_TABLE(struct function_key) functions;
	uint32_t *stacks; /* by those of the profile */
	FILE *out;
};

static uint32_t add_location(struct page_data *data, const struct location *location)
{
	struct location shown = *location;

	shown.build_id = NULL;
	shown.offset = 0;
	shown.line = data->profile->shows_lines ? location->line : 0;
	shown.flags &= LOCATION_INLINED | LOCATION_MARK;
	return id_table__add(&data->table.locations, &shown);
}

static void add_stacks(struct page_data *data)
{
	const struct stack_table *table = &data->profile->table;

	vec_for_each(count, &data->profile->counts) {
		for (uint32_t stack = count->stack; stack != EMPTY_STACK && !data->stacks[stack];
		     stack = stack_table__node(table, stack)->caller)
			data->stacks[stack] = 1;
	}
	for (uint32_t stack = 1; stack <= table->nodes.count; stack++) {
		if (data->stacks[stack])
			data->stacks[stack] = stack_table__enter(
				&data->table, data->stacks[stack_table__node(table, stack)->caller],
				add_location(data, stack_table__leaf(table, stack)));
	}
}

/* With no '<', no text can end the script element that holds it. */
static void write_object(FILE *out, json_object *object, bool is_first)
{
	fputs(is_first ? "\n" : ",\n", out);
	for (const char *at = json__line(object); *at; at++) {
		if (*at == '<')
			fputs("\\u003c", out);
		else
			fputc(*at, out);
	}
}

static json_object *describe_labels(const char *label)
{
	__cleanup(short_names__free) struct short_names names = short_names__of(label);
	json_object *labels = json_object_new_array();

	for (enum short_form form = 0; form < NR_SHORT_FORMS; form++) {
		if (!form || strcmp(names.forms[form], names.forms[form - 1]) != 0)
			json_object_array_add(labels, json_object_new_string(names.forms[form]));
	}
	return labels;
}

static json_object *describe_frame(struct page_data *data, const struct location *location)
{
	__cleanup_free char *label = profile__label(data->profile, location->name, location);
	struct function_key key = { location->function, location->runtime,
				    location->line ? location->file : NULL, location->line };
	json_object *frame = json_object_new_object();

	json__add_string(frame, "name", label);
	json__add(frame, "labels", describe_labels(label));
	json__add_number(frame, "function", id_table__add(&data->functions, &key));
	json__add_string(frame, "tier", location->flags & LOCATION_MARK ? NULL : location->tier);
	json__add_string(frame, "file", location->file ?: location->binary);
	if (location->flags & LOCATION_INLINED)
		json__add(frame, "inlined", json_object_new_boolean(true));
	return frame;
}

static uint32_t hash_function(const struct function_key *key)
{
	__cleanup_free char *text = xasprintf("%s\n%s\n%s\n%" PRIu64, key->function ?: "",
					      key->runtime ?: "", key->file ?: "", key->line);

	return crc32_z(0, (const Bytef *)text, strlen(text));
}

/* The large arrays are written as they are made: json-c would take 100 bytes for each number. */
#define write_column(out, key, vec, item, value)                                      \
	do {                                                                          \
		fputs(",\n\"" key "\":[", out);                                       \
		vec_for_each(item, vec)                                               \
			fprintf(out, "%s%" PRId64, (item) == (vec)->items ? "" : ",", \
				(int64_t)(value));                                    \
		fputc(']', out);                                                      \
	} while (0)

static void write_stacks(struct page_data *data)
{
	const struct stack_table *table = &data->table;
	FILE *out = data->out;

	fputs(",\n\"frames\":[", out);
	vec_for_each(location, &table->locations) {
		__cleanup_json json_object *frame = describe_frame(data, location);

		write_object(out, frame, location == table->locations.items);
	}
	fputc(']', out);
	write_column(out, "functionHashes", &data->functions, key, hash_function(key));
	write_column(out, "stackFrames", &table->nodes, node, node->location);
	write_column(out, "callerDistances", &table->nodes, node,
		     node - table->nodes.items + 1 - node->caller);
}

static void write_threads(const struct page_data *data)
{
	fputs(",\n\"threads\":[", data->out);
	vec_for_each(thread, &data->table.threads) {
		__cleanup_json json_object *object = json_object_new_object();

		json__add_number(object, "pid", thread->pid);
		json__add_number(object, "tid", thread->tid);
		json__add_string(object, "comm", thread->comm);
		json__add_string(object, "name", thread__label(thread));
		json__add_string(object, "container", thread->container);
		json__add_string(object, "pod", thread->pod);
		json__add_string(object, "namespace", thread->namespace);
		write_object(data->out, object, thread == data->table.threads.items);
	}
	fputc(']', data->out);
}

static uint32_t add_thread(struct page_data *data, uint32_t number)
{
	return id_table__add(&data->table.threads, &data->profile->table.threads.items[number]);
}

static void write_activity(const struct profile *profile, uint64_t first_bucket, FILE *out)
{
	write_column(out, "jitBuckets", &profile->activity, each, each->bucket - first_bucket);
	write_column(out, "jitPids", &profile->activity, each, each->pid);
	write_column(out, "jitCompilations", &profile->activity, each, each->compilations);
	write_column(out, "jitDeopts", &profile->activity, each, each->deopts);
}

static void write_counts(struct page_data *data)
{
	const struct profile *profile = data->profile;
	uint64_t first =
		profile->bucket_ns ? profile->sides[SIDE_CURRENT].first_ns / profile->bucket_ns : 0;
	FILE *out = data->out;

	fprintf(out, ",\"bucketMs\":%llu,\"startMs\":%llu", profile->bucket_ns / NS_PER_MS,
		first * profile->bucket_ns / NS_PER_MS);
	write_column(out, "countStacks", &profile->counts, count, data->stacks[count->stack]);
	write_column(out, "countThreads", &profile->counts, count, add_thread(data, count->thread));
	write_column(out, "countBuckets", &profile->counts, count,
		     count->side == SIDE_BASELINE ? -1 : (int64_t)(count->bucket - first));
	write_column(out, "countSamples", &profile->counts, count, count->samples);
	if (profile->periods_differ)
		write_column(out, "countWeights", &profile->counts, count, count->weight);
	write_activity(profile, first, out);
}

static void write_side(FILE *out, const char *key, const struct side_totals *side)
{
	fprintf(out, ",\"%s\":{\"firstMs\":%llu,\"lastMs\":%llu}", key, side->first_ns / NS_PER_MS,
		side->last_ns / NS_PER_MS);
}

void html__write_data(const struct profile *profile, FILE *out)
{
	static const char *const units[] = {
		[UNIT_CPU_NS] = "cpu", [UNIT_WAIT_US] = "wait", [UNIT_EVENTS] = "events"
	};
	__cleanup_free uint32_t *stacks = xcalloc(profile->table.nodes.count + 1, sizeof(*stacks));
	struct page_data data = { profile, .stacks = stacks, .out = out };

	add_stacks(&data);
	fprintf(out, "{\"unit\":\"%s\",\"period\":%" PRIu64, units[profile->unit], profile->period);
	write_side(out, "current", &profile->sides[SIDE_CURRENT]);
	if (profile__has_baseline(profile))
		write_side(out, "baseline", &profile->sides[SIDE_BASELINE]);
	write_counts(&data);
	write_threads(&data);
	write_stacks(&data);
	fputs("}\n", out);
	stack_table__free(&data.table);
	id_table__free(&data.functions);
}
