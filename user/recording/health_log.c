// SPDX-License-Identifier: BSD-2-Clause
#include "recording/health_log.h"

#include <zlib.h>

#include "base/times.h"
#include "observer/process.h"

#define COUNTS_NS (500 * NS_PER_MS)
/* For a state of which only the sizes have changed. */
#define SIZES_NS (10 * NS_PER_SEC)
#define MAX_OVERSIZED 16
#define RECENT_NAMES 8192

/* A name that was compiled lately. A later one with the same place takes over. */
struct recent_name {
	uint16_t hash; /* its upper half */
	uint16_t kinds; /* a bit for each that it was compiled as */
};

struct tier_count {
	const char *tier;
	uint64_t count;
};

/* Since the last line of them. */
struct counts {
	VEC(struct tier_count) tiers;
	uint64_t repeated, unloaded;
	uint64_t last_ns; /* of what is counted, or 0 if nothing is */
};

/* What a line of state has that can change, apart from the oversized functions. */
struct state {
	struct jit_health health;
	const char *runtimes[MAX_LISTED_RUNTIMES];
	uint64_t code_bytes;
	uint64_t rotations;
};

struct logged {
	bytes_t lines;
	struct counts counts;
	uint64_t counts_due_ns;
	uint64_t skipped_deopts;
	struct recent_name *recent; /* by their hashes, or NULL */
	VEC(struct jit_oversized) oversized;
	const char *oversized_runtime;
	struct state state;
	uint64_t stated_ns; /* 0 if the state is yet to be written */
	bool is_listed;
};

/* The time comes first, so that a reader can pass over a line without parsing it. */
static json_object *begin_line(const struct process *process, const char *event, uint64_t time_ns)
{
	json_object *line = json_object_new_object();

	json__add_number(line, "time_ns", wall_ns() - (now_ns() - time_ns));
	json__add_number(line, "pid", process->pid);
	json__add_string(line, "event", event);
	return line;
}

void health_log__describe_deopt(json_object *line, const struct change *change)
{
	const struct jit_deopt *deopt = change->deopt;

	json__add_string(line, "runtime", change->runtime);
	json__add_string(line, "name", deopt->name);
	json__add_string(line, "inlined", deopt->inlined);
	json__add_string(line, "inlined_into", deopt->inlined_into);
	json__add_string(line, "file", deopt->file);
	if (deopt->line)
		json__add_number(line, "line", deopt->line);
	json__add_string(line, "reason", deopt->reason);
}

static void add_deopt(struct logged *logged, const struct health_log *log,
		      const struct process *process, struct change change)
{
	json_object *line = begin_line(process, "deopt", change.time_ns);
	struct jit_deopt deopt = *change.deopt;

	if (log->store->options.no_lines) {
		deopt.file = NULL;
		deopt.line = 0;
	}
	change.deopt = &deopt;
	health_log__describe_deopt(line, &change);
	timeline__add(&logged->lines, line);
}

/* A first walk finds what was compiled earlier, and a repair what has been counted already. */
static bool is_compilation(const struct process *process, const struct change *change)
{
	static const char *const others[] = { JIT_TIER_STUB, JIT_TIER_INTERPRETER,
					      JIT_TIER_TRAMPOLINE, JIT_TIER_BARRIER, "native" };

	for (size_t i = 0; change->function->kind->tier && i < ARRAY_SIZE(others); i++) {
		if (!strcmp(change->function->kind->tier, others[i]))
			return false;
	}
	if (change->function->kind->unnamed && !change->function->kind->tier)
		return false;
	return !change->walked ||
	       (change->time_ns > process->names_from_ns && !process->stats.lost);
}

static uint16_t kind_bit(const struct function *function)
{
	return 1U << function->kind->id % 16;
}

/* The place of the function's name, and in `hash` what is there if the name is. */
static struct recent_name *find_recent(struct logged *logged, const struct process *process,
				       const struct function *function, uint16_t *hash)
{
	__cleanup_free char *name = xstrdup(function->name);
	uint32_t crc;

	vec_for_each(runtime, &process->context->runtimes) {
		if ((*runtime)->stacks.stable_name &&
		    !strcmp((*runtime)->name, function->kind->runtime))
			(*runtime)->stacks.stable_name(name);
	}
	crc = crc32_z(0, (const uint8_t *)name, strlen(name));
	*hash = crc >> 16;
	logged->recent = logged->recent ?: xcalloc(RECENT_NAMES, sizeof(*logged->recent));
	return &logged->recent[crc % RECENT_NAMES];
}

static bool is_repeated(struct logged *logged, const struct process *process,
			const struct function *function)
{
	uint16_t hash;
	struct recent_name *recent = find_recent(logged, process, function, &hash);
	uint16_t kinds = recent->hash == hash ? recent->kinds : 0;

	*recent = (struct recent_name){ hash, kinds | kind_bit(function) };
	return kinds & kind_bit(function);
}

/* Code that has given way to another tier's was not wasted, and neither was old code. */
static bool is_wasted(struct logged *logged, const struct process *process,
		      const struct function *function)
{
	uint16_t hash;
	const struct recent_name *recent = find_recent(logged, process, function, &hash);

	return recent->hash == hash && recent->kinds == kind_bit(function);
}

static void count_compilation(struct logged *logged, const struct process *process,
			      const struct change *change)
{
	const struct kind *kind = change->function->kind;
	const char *tier = kind->tier ?: kind->runtime;
	struct counts *counts = &logged->counts;
	struct tier_count *found = NULL;

	vec_for_each(known, &counts->tiers)
		found = strcmp(known->tier, tier) ? found : known;
	found = found ?: vec_add(&counts->tiers);
	*found = (struct tier_count){ tier, found->count + 1 };
	counts->repeated += is_repeated(logged, process, change->function);
	counts->last_ns = change->time_ns;
}

static void add_counts(struct logged *logged, const struct process *process)
{
	uint64_t skipped = read_shared(process->slot->skipped_deopts);
	struct counts *counts = &logged->counts;
	json_object *line, *tiers;

	if (!counts->last_ns && skipped == logged->skipped_deopts)
		return;
	line = begin_line(process, "counts", counts->last_ns ?: now_ns());
	tiers = json_object_new_object();
	vec_for_each(each, &counts->tiers)
		json_object_object_add(tiers, each->tier, json_object_new_uint64(each->count));
	json__add(line, "compilations", tiers);
	json__add_number(line, "repeated", counts->repeated);
	json__add_number(line, "unloaded", counts->unloaded);
	json__add_number(line, "skipped_deopts", skipped - take(logged->skipped_deopts, skipped));
	timeline__add(&logged->lines, line);
	vec_free(&counts->tiers);
	*counts = (struct counts){};
}

static void note_oversized(struct logged *logged, const struct jit_oversized *function)
{
	vec_for_each(known, &logged->oversized) {
		if (!strcmp(known->name, function->name))
			return;
	}
	if (logged->oversized.count == MAX_OVERSIZED)
		return;
	*vec_add(&logged->oversized) =
		(struct jit_oversized){ xstrdup(function->name), function->bytes, function->limit };
	logged->stated_ns = 0;
}

static json_object *describe_oversized(const struct logged *logged)
{
	json_object *functions = json_object_new_array();

	vec_for_each(function, &logged->oversized) {
		json_object *object = json_object_new_object();

		json__add_string(object, "runtime", logged->oversized_runtime);
		json__add_string(object, "name", function->name);
		json__add_number(object, "bytes", function->bytes);
		json__add_number(object, "limit", function->limit);
		json_object_array_add(functions, object);
	}
	return functions;
}

static struct state without_sizes(struct state state)
{
	state.code_bytes = 0;
	for (size_t i = 0; i < JIT_MAX_HEAPS; i++)
		state.health.heaps[i].used_bytes = 0;
	return state;
}

/* Gives when a change that has to wait is due, or NEVER. */
static uint64_t add_state(struct logged *logged, const struct health_log *log,
			  const struct process *process, uint64_t sizes_ns)
{
	struct state state = { process->stats.health, .code_bytes = process->table->code_bytes,
			       .rotations = read_shared(log->store->rotations) };
	struct state kind, last_kind = without_sizes(logged->state);
	json_object *line;

	memcpy(state.runtimes, process->stats.runtimes, sizeof(state.runtimes));
	kind = without_sizes(state);
	if (logged->stated_ns && !memcmp(&state, &logged->state, sizeof(state)))
		return NEVER;
	if (logged->stated_ns && !memcmp(&kind, &last_kind, sizeof(kind)) &&
	    now_ns() < logged->stated_ns + sizes_ns)
		return logged->stated_ns + sizes_ns;
	logged->state = state;
	logged->stated_ns = now_ns();
	logged->is_listed = true;
	line = begin_line(process, "state", logged->stated_ns);
	json__add_string(line, "comm", process->stats.comm);
	stats__describe_compiler(line, &process->stats);
	json__add_number(line, "code_bytes", state.code_bytes);
	json__add(line, "oversized", describe_oversized(logged));
	timeline__add(&logged->lines, line);
	return NEVER;
}

static bool is_worth_listing(const struct logged *logged, const struct process *process)
{
	return logged->is_listed || logged->counts.last_ns || process->stats.health.compiler ||
	       (process->table->count && process->stats.loads);
}

static void write_lines(struct logged *logged, const struct health_log *log)
{
	if (logged->lines.count)
		store__append_health(log->store, &logged->lines);
	vec_free(&logged->lines);
}

static void end(struct logged *logged, const struct health_log *log, const struct process *process,
		const struct change *change)
{
	if (is_worth_listing(logged, process)) {
		add_counts(logged, process);
		add_state(logged, log, process, 0);
		if (!change->alive)
			timeline__add(&logged->lines, begin_line(process, "end", now_ns()));
	}
	write_lines(logged, log);
	vec_for_each(function, &logged->oversized)
		free((char *)function->name);
	vec_free(&logged->oversized);
	free(logged->recent);
	*logged = (struct logged){ .skipped_deopts = logged->skipped_deopts };
}

static void on_change(struct sink *sink, struct process *process, const struct change *change)
{
	struct health_log *log = container_of(sink, struct health_log, sink);
	struct logged *logged = process->sink_state[sink->index];

	switch (change->type) {
	case CHANGE_START:
		process->sink_state[sink->index] = xcalloc(1, sizeof(*logged));
		break;
	case CHANGE_EXEC:
		end(logged, log, process, change);
		break;
	case CHANGE_EXIT:
		end(logged, log, process, change);
		free(logged);
		break;
	case CHANGE_LOAD:
		if (is_compilation(process, change))
			count_compilation(logged, process, change);
		break;
	case CHANGE_UNLOAD:
		if (is_compilation(process, change) &&
		    is_wasted(logged, process, change->function)) {
			logged->counts.unloaded++;
			logged->counts.last_ns = change->time_ns;
		}
		break;
	case CHANGE_DEOPT:
		add_deopt(logged, log, process, *change);
		break;
	case CHANGE_OVERSIZED:
		logged->oversized_runtime = change->runtime;
		note_oversized(logged, change->oversized);
		break;
	default:
		break;
	}
}

static uint64_t on_flush(struct sink *sink, struct process *process)
{
	struct health_log *log = container_of(sink, struct health_log, sink);
	struct logged *logged = process->sink_state[sink->index];
	uint64_t now = now_ns(), due_ns = NEVER;

	if (is_worth_listing(logged, process))
		due_ns = add_state(logged, log, process, SIZES_NS);
	if (now >= logged->counts_due_ns) {
		logged->counts_due_ns = now + COUNTS_NS;
		add_counts(logged, process);
	}
	write_lines(logged, log);
	return MIN(due_ns, logged->counts.last_ns ? logged->counts_due_ns : NEVER);
}

void health_log__add_sink(struct health_log *log, struct store *store, struct observer *observer)
{
	*log = (struct health_log){ { .change = on_change, .flush = on_flush }, store };
	observer__add_sink(observer, &log->sink);
}
