// SPDX-License-Identifier: BSD-2-Clause
/* A profile in pprof's terms, where a location is a machine frame with all that is inlined in it.
 */
#include "base/intern.h"
#include "reports/functions.h"
#include "reports/pprof_stream.h"
#include "reports/report.h"

#define MAX_LABELS 11

/* What all tiers and versions of a function go by. */
struct naming {
	struct text_pair key; /* its function and its runtime */
	const char *name, *file;
};

/* One line of a location. Those that it is inlined into are its `outer` ones. */
struct call {
	uint64_t address;
	uint32_t mapping, function, line;
	uint32_t outer; /* a call's place plus 1, or 0 */
	uint64_t location; /* the one whose innermost line it is, once that is written */
};

struct writer {
	const struct profile *profile;
	struct pprof_stream stream;
	struct string_pool code_labels;
	ID_TABLE(struct naming) namings;
	ID_TABLE(struct call) calls;
	uint32_t *innermost_calls; /* by stack: a call's place plus 1, or 0 until it is known */
	uint64_t nr_locations;
	VEC(uint64_t) locations; /* of the present sample */
	struct side_totals baseline_written;
};

struct labels {
	Pprof__Label items[MAX_LABELS], *pointers[MAX_LABELS];
	size_t count;
};

static struct naming find_naming(struct writer *writer, struct naming otherwise)
{
	uint32_t place = id_table__add_by_key(&writer->namings, &otherwise, sizeof(otherwise.key));

	return writer->namings.items[place];
}

static void name_functions(struct writer *writer)
{
	__cleanup(functions__free) struct functions functions = {};

	functions__add(&functions, writer->profile);
	functions__finish(&functions);
	vec_for_each(row, &functions.rows)
		find_naming(writer, (struct naming){ { row->key.function, row->key.runtime },
						     row->name,
						     row->file });
}

/* Code that is in no file gets a mapping for its runtime. */
static uint32_t mapping_of(struct writer *writer, const struct location *location)
{
	__cleanup_free char *label = NULL;

	if (location->binary)
		return pprof_stream__mapping(&writer->stream, location->binary, location->build_id);
	label = xasprintf("[%s]", location->runtime ?: location->tier ?: "unknown");
	return pprof_stream__mapping(&writer->stream, string_pool__add(&writer->code_labels, label),
				     NULL);
}

/* A stack may have lost the frame that its outermost call was inlined into. */
static bool shares_frame(const struct stack_table *table, uint32_t stack)
{
	uint32_t caller = stack_table__node(table, stack)->caller;

	return (stack_table__leaf(table, stack)->flags & LOCATION_INLINED) &&
	       caller != EMPTY_STACK && !(stack_table__leaf(table, caller)->flags & LOCATION_MARK);
}

static uint32_t innermost_call(struct writer *writer, uint32_t stack)
{
	const struct stack_table *table = &writer->profile->table;
	const struct location *location = stack_table__leaf(table, stack);
	struct call call = { .line = location->line };
	struct naming naming;

	if (writer->innermost_calls[stack])
		return writer->innermost_calls[stack];
	if (shares_frame(table, stack)) {
		call.outer = innermost_call(writer, stack_table__node(table, stack)->caller);
		call.mapping = writer->calls.items[call.outer - 1].mapping;
		call.address = writer->calls.items[call.outer - 1].address;
	} else {
		call.mapping = mapping_of(writer, location);
		call.address = location->offset;
	}
	naming = find_naming(writer, (struct naming){ { location->function, location->runtime },
						      location->name });
	call.function =
		pprof_stream__function(&writer->stream, naming.name, location->file ?: naming.file);
	return writer->innermost_calls[stack] =
		       id_table__add_by_key(&writer->calls, &call,
					    offsetof(struct call, location)) +
		       1;
}

static uint64_t write_location(struct writer *writer, uint32_t innermost)
{
	Pprof__Location location = PPROF__LOCATION__INIT;
	const struct call *calls = writer->calls.items;
	__cleanup_vec VEC(Pprof__Line) lines = {};
	__cleanup_vec VEC(Pprof__Line *) pointers = {};

	for (uint32_t call = innermost; call; call = calls[call - 1].outer) {
		Pprof__Line *line = vec_add(&lines);

		pprof__line__init(line);
		line->function_id = calls[call - 1].function;
		line->line = calls[call - 1].line;
	}
	vec_for_each(line, &lines)
		*vec_add(&pointers) = line;
	location.id = ++writer->nr_locations;
	location.mapping_id = calls[innermost - 1].mapping;
	location.address = calls[innermost - 1].address;
	location.n_line = pointers.count;
	location.line = pointers.items;
	pprof_stream__put_one(&writer->stream, location, &location);
	return location.id;
}

static void list_locations(struct writer *writer, uint32_t stack)
{
	const struct stack_table *table = &writer->profile->table;

	writer->locations.count = 0;
	while (stack != EMPTY_STACK) {
		uint32_t innermost = innermost_call(writer, stack);
		struct call *call = &writer->calls.items[innermost - 1];

		call->location = call->location ?: write_location(writer, innermost);
		*vec_add(&writer->locations) = call->location;
		while (shares_frame(table, stack))
			stack = stack_table__node(table, stack)->caller;
		stack = stack_table__node(table, stack)->caller;
	}
}

static void add_label(struct writer *writer, struct labels *labels, const char *key,
		      const char *text, uint32_t number)
{
	Pprof__Label *label = &labels->items[labels->count];

	pprof__label__init(label);
	label->str = pprof_stream__text(&writer->stream, text);
	label->num = number;
	if (label->str || label->num) {
		label->key = pprof_stream__text(&writer->stream, key);
		labels->pointers[labels->count++] = label;
	}
}

/* The ids are numbers, since Pyroscope keeps a series for each value of a label that is text. */
static void list_labels(struct writer *writer, const struct stack_count *count,
			struct labels *labels)
{
	const struct thread *thread = &writer->profile->table.threads.items[count->thread];
	const struct location *leaf = stack_table__leaf(&writer->profile->table, count->stack);
	bool in_kernel = leaf->tier && !strcmp(leaf->tier, TIER_KERNEL);

	labels->count = 0;
	add_label(writer, labels, "pid", NULL, thread->pid);
	add_label(writer, labels, "process", thread->comm, 0);
	add_label(writer, labels, "tid", NULL, thread->tid);
	add_label(writer, labels, "thread", thread->name, 0);
	add_label(writer, labels, "cgroup", thread->cgroup, 0);
	add_label(writer, labels, "container", thread->container, 0);
	add_label(writer, labels, "pod", thread->pod, 0);
	add_label(writer, labels, "namespace", thread->namespace, 0);
	add_label(writer, labels, "runtime",
		  leaf->runtime
			  ?: in_kernel ? TIER_KERNEL
				       : TIER_NATIVE,
		  0);
	add_label(writer, labels, "tier", leaf->tier, 0);
	add_label(writer, labels, "pprof::base", count->side == SIDE_BASELINE ? "true" : NULL, 0);
}

/* The next part of a sum of `from`, as one of a sum of `to`. Its rounding errors do not add up. */
static int64_t scale(uint64_t part, uint64_t *sum, uint64_t from, uint64_t to)
{
	unsigned __int128 before = *sum, after = *sum += part;

	return from ? (int64_t)(after * to / from - before * to / from) : 0;
}

/* A baseline is as `pprof -normalize -diff_base` leaves it: negative, and of the same total. */
static void write_sample(struct writer *writer, const struct stack_count *count)
{
	const struct side_totals *current = &writer->profile->sides[SIDE_CURRENT];
	const struct side_totals *baseline = &writer->profile->sides[SIDE_BASELINE];
	struct side_totals *written = &writer->baseline_written;
	int64_t values[] = { count->samples, count->weight };
	Pprof__Sample sample = PPROF__SAMPLE__INIT;
	struct labels labels;

	if (count->side == SIDE_BASELINE) {
		values[0] = -scale(count->samples, &written->samples, baseline->samples,
				   current->samples);
		values[1] =
			-scale(count->weight, &written->weight, baseline->weight, current->weight);
	}
	list_locations(writer, count->stack);
	list_labels(writer, count, &labels);
	sample.n_location_id = writer->locations.count;
	sample.location_id = writer->locations.items;
	sample.n_value = ARRAY_SIZE(values);
	sample.value = values;
	sample.n_label = labels.count;
	sample.label = labels.pointers;
	pprof_stream__put_one(&writer->stream, sample, &sample);
}

/* pprof's samples have no times. */
static void write_samples(struct writer *writer)
{
	const struct profile *profile = writer->profile;
	typeof(writer->profile->counts) const *counts = &profile->counts;
	struct profile timeless = {};

	if (profile->keeps_times) {
		vec_for_each(count, counts) {
			struct stack_count key = { count->stack, count->thread, count->side };
			uint32_t place = id_table__add_by_key(
				&timeless.counts, &key, offsetof(struct stack_count, samples));

			timeless.counts.items[place].samples += count->samples;
			timeless.counts.items[place].weight += count->weight;
		}
		counts = &timeless.counts;
	}
	for (size_t i = 0; i < counts->count && !ferror(writer->stream.out); i++)
		write_sample(writer, &counts->items[i]);
	profile__clear(&timeless);
}

static Pprof__ValueType value_type(struct writer *writer, struct text_pair words)
{
	Pprof__ValueType type = PPROF__VALUE_TYPE__INIT;

	type.type = pprof_stream__text(&writer->stream, words.first);
	type.unit = pprof_stream__text(&writer->stream, words.second);
	return type;
}

static void write_header(struct writer *writer)
{
	static const struct text_pair weights[] = {
		[UNIT_CPU_NS] = { "cpu", "nanoseconds" },
		[UNIT_WAIT_US] = { "off_cpu", "microseconds" },
		[UNIT_EVENTS] = { "events", "count" },
	};
	const struct profile *profile = writer->profile;
	const struct side_totals *side = &profile->sides[SIDE_CURRENT];
	Pprof__ValueType samples = value_type(writer, (struct text_pair){ "samples", "count" });
	Pprof__ValueType weight = value_type(writer, weights[profile->unit]);
	Pprof__ValueType *types[] = { &samples, &weight };
	Pprof__Profile header = PPROF__PROFILE__INIT;
	uint64_t start_ns = side->since_ns ?: side->first_ns;
	uint64_t end_ns = side->until_ns ?: side->last_ns;

	header.n_sample_type = ARRAY_SIZE(types);
	header.sample_type = types;
	header.default_sample_type = weight.type;
	header.period_type = &weight;
	/* Every wait is a sample, however short. */
	header.period = profile->tick_weight > 1 ? profile->tick_weight : profile->period;
	header.period = profile->unit == UNIT_WAIT_US ? 1 : header.period;
	header.time_nanos = start_ns;
	header.duration_nanos = start_ns && end_ns > start_ns ? end_ns - start_ns : 0;
	pprof_stream__put(&writer->stream, &header);
}

void pprof__write(const struct profile *profile, FILE *out)
{
	struct writer writer = { profile };

	name_functions(&writer);
	writer.innermost_calls = xcalloc(profile->table.nodes.count + 1, sizeof(uint32_t));
	pprof_stream__open(&writer.stream, out);
	write_header(&writer);
	write_samples(&writer);
	pprof_stream__close(&writer.stream);
	string_pool__free(&writer.code_labels);
	id_table__free(&writer.namings);
	id_table__free(&writer.calls);
	free(writer.innermost_calls);
	vec_free(&writer.locations);
}
