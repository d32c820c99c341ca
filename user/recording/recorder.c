// SPDX-License-Identifier: BSD-2-Clause
#include "recording/recorder.h"

#include <sys/file.h>

#include "base/log.h"
#include "recording/clocks.h"
#include "recording/health_log.h"
#include "recording/layout.h"
#include "recording/own_names.h"
#include "recording/pending.h"
#include "recording/perf_map.h"
#include "recording/stats_file.h"

/* Most children exec at once. One that has only its parent's code is recorded after this long. */
#define CHILD_DELAY_NS (100 * NS_PER_MS)
/* Gaps and losses of a process that has no code yet wait for it, up to this size. */
#define MAX_UNOPENED_BYTES 4096

struct recorder {
	struct sink sink;
	struct store store;
	struct health_log health;
	struct observer *observer;
	struct clock_meter *meter;
	uint64_t seen_rotations;
	uint64_t marked_ns;
	struct stats_file stats_file;
};

struct recorded {
	struct life life;
	struct pending pending;
	struct own_names own;
	bool has_replaced; /* the load that comes next takes the place of something */
	bool map_changed;
	uint64_t map_due_ns;
	int64_t map_bytes;
	bool published;
	bool map_is_foreign;
	struct target_status owner;
};

static void publish_map(struct recorded *recorded, bool changed)
{
	const struct process *process = recorded->life.process;
	struct target_status now;
	int err;

	if (recorded->map_is_foreign || (!process->table->count && !recorded->published))
		return;
	/* A server may give up root at any time, and must still be able to open the file. */
	if (!process__has_exited(process) && !target__status(process->pid, &now)) {
		changed |= now.uid != recorded->owner.uid;
		recorded->owner = now;
	}
	if (!changed)
		return;
	err = perf_map__publish(process->pid, recorded->owner.uid, recorded->owner.gid,
				process->table);
	recorded->published = !err;
	recorded->map_is_foreign = err;
	if (err)
		log_warn("/tmp/" PERF_MAP_FILE " is left as it is: %s", process->pid,
			 err == -EEXIST ? "jitsnoop did not write it" : strerror(-err));
}

static void write_map(struct recorded *recorded)
{
	struct life *life = &recorded->life;
	bool changed = take(recorded->map_changed, false);

	if (changed && life->segment &&
	    (life->process->table->count || recorded->map_bytes || life->owns_dump)) {
		__cleanup_close int dir = segment__open_folder(life->segment);
		int64_t size = perf_map__write(dir, life->process->pid, life->process->table);

		if (!store__check(life->store, (int)MIN(size, 0))) {
			add_shared(life->segment->bytes, size - recorded->map_bytes);
			add_shared(life->segment->carried_bytes, size - recorded->map_bytes);
			recorded->map_bytes = size;
		}
	}
	if (life->store->options.publish_maps)
		publish_map(recorded, changed);
}

static void begin(struct recorder *recorder, struct process *process, const struct change *change)
{
	struct recorded *recorded = process->sink_state[recorder->sink.index] =
		xcalloc(1, sizeof(*recorded));
	struct recorded *parent =
		change->parent ? change->parent->sink_state[recorder->sink.index] : NULL;

	life__begin(&recorded->life, &recorder->store, process, change->time_ns);
	own_names__init(&recorded->own, change->time_ns);
	if (!parent)
		return;
	pending__store_all(&parent->pending, &parent->life, true);
	life__inherit(&recorded->life, &parent->life);
	recorded->map_changed = true;
	recorded->owner = parent->owner;
}

static bool has_jit_memory(const struct process *process)
{
	return process->table->count || !RB_EMPTY(&process->regions);
}

/* The old program's map must not name the new program's addresses. */
static void forget_program(struct recorded *recorded)
{
	struct life *life = &recorded->life;
	__cleanup_free char *name = xasprintf(PERF_MAP_FILE, life->process->pid);
	__cleanup_close int dir = life->segment ? segment__open_folder(life->segment) : -1;

	if (life->owns_dump)
		store__check(life->store, segment__rotate_dump(life->segment, life->process->pid));
	if (dir >= 0)
		unlinkat(dir, name, 0);
	if (recorded->published)
		perf_map__withdraw(life->process->pid);
}

static const char *reason_of(const struct change *change)
{
	if (change->type == CHANGE_EXEC)
		return "exec";
	return change->alive ? "detach" : "exit";
}

static void end(struct recorded *recorded, const struct change *change)
{
	struct life *life = &recorded->life;

	pending__store_all(&recorded->pending, life, change->alive);
	if (change->type == CHANGE_EXEC) {
		forget_program(recorded);
	} else if (has_jit_memory(life->process) || life->segment) {
		life__open(life);
		write_map(recorded);
	}
	own_names__finish(&recorded->own, life);
	life__end(life, change->time_ns, reason_of(change));
	free(recorded);
}

static void note_blind_spot(struct life *life, const struct change *change)
{
	json_object *line;

	if (change->type == CHANGE_LOST && has_jit_memory(life->process))
		life__open(life);
	if (!life->segment && life->lines.count > MAX_UNOPENED_BYTES)
		return;
	line = life__line(life, change->type == CHANGE_LOST ? "lost" : "gap", change->time_ns);
	if (change->type == CHANGE_LOST)
		json__add_number(line, "count", change->count);
	json__add_string(line, "file", change->label);
	if (change->until_ns)
		json__add_number(line, "until_ns", change->until_ns);
	timeline__add(&life->lines, line);
}

static void change_code(struct recorded *recorded, const struct change *change)
{
	const struct range *range = &change->function->range;
	struct life *life = &recorded->life;

	life__own_dump(life);
	recorded->map_changed = true;
	if (change->type == CHANGE_LOAD) {
		pending__load(&recorded->pending, life, change);
		/*
		 * A kill must not leave the old name standing while the load waits for its bytes.
		 */
		if (take(recorded->has_replaced, false) && change->function->held)
			life__add_range(life, "unload", change->time_ns, range->start,
					range__size(range), NULL);
		return;
	}
	recorded->has_replaced = change->replaced;
	if (change->type == CHANGE_MOVE)
		pending__move(&recorded->pending, life, change);
	else
		pending__release(&recorded->pending, life, change->function);
	/* A load says by itself that what it overlaps has ended. */
	if (!change->replaced)
		life__add_range(life, "unload", change->time_ns, range->start, range__size(range),
				NULL);
}

static void on_change(struct sink *sink, struct process *process, const struct change *change)
{
	struct recorder *recorder = container_of(sink, struct recorder, sink);
	struct recorded *recorded = process->sink_state[sink->index];

	switch (change->type) {
	case CHANGE_START:
		begin(recorder, process, change);
		break;
	case CHANGE_EXEC:
		end(recorded, change);
		begin(recorder, process, change);
		break;
	case CHANGE_EXIT:
		end(recorded, change);
		store__enforce_limit(&recorder->store);
		break;
	case CHANGE_REGION:
	case CHANGE_UNMAP:
		if (change->type == CHANGE_UNMAP)
			own_names__forget(&recorded->own, change->start,
					  change->start + change->size);
		life__open(&recorded->life);
		life__add_range(&recorded->life, change->type == CHANGE_REGION ? "region" : "unmap",
				change->time_ns, change->start, change->size,
				change->type == CHANGE_REGION ? change->label : NULL);
		break;
	case CHANGE_LOAD:
	case CHANGE_MOVE:
	case CHANGE_UNLOAD:
		change_code(recorded, change);
		break;
	case CHANGE_FINAL_CODE:
		pending__take_final_code(&recorded->pending, &recorded->life, change);
		break;
	case CHANGE_LOST:
		/* A dump that a child got later would lack what it had inherited until now. */
		if (process->table->count)
			life__own_dump(&recorded->life);
		pending__store_all(&recorded->pending, &recorded->life, false);
		own_names__forget(&recorded->own, 0, UINT64_MAX);
		own_files__rewind(&recorded->own.files, change->time_ns);
		recorded->map_changed = true;
		note_blind_spot(&recorded->life, change);
		break;
	case CHANGE_GAP:
		note_blind_spot(&recorded->life, change);
		break;
	case CHANGE_UNSURE:
		life__add_range(&recorded->life, "unload", change->time_ns, change->start,
				MIN(change->size, INT64_MAX), NULL);
		recorded->map_changed = true;
		break;
	case CHANGE_NATIVE_TEXT:
		life__open(&recorded->life);
		life__add_text(&recorded->life, change->text, change->time_ns);
		break;
	case CHANGE_OWN_DUMP:
		own_files__note_dump(&recorded->own.files, process, change->mapping);
		recorded->own.due_ns = 0;
		break;
	default:
		break;
	}
}

static uint64_t map_interval_ns(const struct record_options *options)
{
	return MAX(options->interval_ns, options->publish_maps ? 0 : options->map_interval_ns);
}

static uint64_t on_flush(struct sink *sink, struct process *process)
{
	struct recorder *recorder = container_of(sink, struct recorder, sink);
	struct recorded *recorded = process->sink_state[sink->index];
	struct life *life = &recorded->life;
	uint64_t now = now_ns(), deadline, own_due_ns = NEVER;

	if (!life->segment && !has_jit_memory(process))
		return NEVER;
	if (!life->segment && now < life->start_ns + CHILD_DELAY_NS)
		return life->start_ns + CHILD_DELAY_NS;
	life__open(life);
	deadline = pending__store_due(&recorded->pending, life);
	if (has_jit_memory(process))
		own_due_ns = own_names__poll(&recorded->own, life);
	life__flush(life);
	store__enforce_limit(&recorder->store);
	if (life__follow_rotation(life,
				  process__is_caught_up(process) ? now : process->last_event_ns)) {
		recorded->map_changed = true;
		recorded->map_due_ns = recorded->map_bytes = 0;
		own_names__follow_rotation(&recorded->own, life->start_ns);
		own_due_ns = now;
		life__flush(life);
	}
	if (now >= recorded->map_due_ns && (recorded->map_changed || recorded->published)) {
		write_map(recorded);
		recorded->map_due_ns = now + map_interval_ns(&recorder->store.options);
		store__enforce_limit(&recorder->store);
	}
	if (recorded->map_changed || recorded->published)
		deadline = MIN(deadline, recorded->map_due_ns);
	return MIN(deadline, own_due_ns);
}

static void add_laggards(json_object *line, const struct reach *reach)
{
	json_object *pids = json_object_new_array();

	for (size_t i = 0; i < reach->nr_behind; i++)
		json_object_array_add(pids, json_object_new_int(reach->behind[i]));
	json__add(line, "behind", pids);
	json__add_number(line, "others_ns", reach->others_ns);
}

/* The line's time is not the present, but the time up to which the files hold every event. */
static int mark_time(struct recorder *recorder, const char *event)
{
	struct segment *segment = store__current(&recorder->store);
	struct clock_reading reading;
	struct reach reach;
	json_object *line;
	int err;

	observer__reach(recorder->observer, &reach);
	clock_meter__read(recorder->meter, &reading);
	recorder->marked_ns = MAX(recorder->marked_ns, reach.all_ns);
	line = timeline__event(event, recorder->marked_ns);
	if (reach.nr_behind)
		add_laggards(line, &reach);
	for (size_t i = 0; i < NR_CLOCKS; i++) {
		if (reading.known[i])
			json__add(line, clock_names[i].key,
				  json_object_new_int64(reading.offsets_ns[i]));
	}
	err = segment__append_one(segment, line);
	segment__put(segment);
	store__check(&recorder->store, err);
	return read_shared(recorder->store.error);
}

int recorder__new(const struct record_options *options, struct observer *observer,
		  struct recorder **result)
{
	struct recorder *recorder = xcalloc(1, sizeof(*recorder));
	int err = store__open(&recorder->store, options);

	recorder->sink = (struct sink){ .change = on_change, .flush = on_flush };
	recorder->observer = observer;
	recorder->meter = clock_meter__new();
	err = err ?: mark_time(recorder, "clock");
	if (err) {
		recorder__free(recorder);
		return err;
	}
	observer__add_sink(observer, &recorder->sink);
	health_log__add_sink(&recorder->health, &recorder->store, observer);
	*result = recorder;
	return 0;
}

void recorder__read(struct recorder *recorder, struct process *process,
		    const struct function *function, struct jit_code *code)
{
	struct recorded *recorded = process->sink_state[recorder->sink.index];
	struct jitdump_load load = {};

	if (function->held)
		load.code = *function->held;
	else if (function->stored_at)
		life__read(&recorded->life, function, &load);
	*code = load.code;
	code->start = function->range.start;
	code->size = range__size(&function->range);
	code->name = function->name;
}

const struct function *recorder__find_own(struct recorder *recorder, struct process *process,
					  uint64_t address, uint64_t time_ns)
{
	struct recorded *recorded = process->sink_state[recorder->sink.index];

	return own_names__find(&recorded->own, address, time_ns);
}

struct store *recorder__store(struct recorder *recorder)
{
	return &recorder->store;
}

int recorder__tick(struct recorder *recorder)
{
	uint64_t rotations;

	store__enforce_limit(&recorder->store);
	rotations = read_shared(recorder->store.rotations);
	/* Idle processes have to be told, and then come over to the new segment. */
	if (take(recorder->seen_rotations, rotations) != rotations)
		observer__poke(recorder->observer);
	return read_shared(recorder->store.error) ?: mark_time(recorder, "clock");
}

int recorder__write_stats(struct recorder *recorder)
{
	const struct record_options *options = &recorder->store.options;
	struct stats stats;

	if (!read_shared(recorder->store.error)) {
		observer__stats(recorder->observer, &stats);
		store__check(&recorder->store,
			     stats_file__update(&recorder->stats_file, recorder->store.dir, stats,
						options->with_samples));
		store__count_stats(&recorder->store);
	}
	return read_shared(recorder->store.error);
}

int recorder__finish(struct recorder *recorder)
{
	int err = recorder__write_stats(recorder) ?: mark_time(recorder, "stop");

	flock(recorder->store.dir, LOCK_UN);
	return err;
}

void recorder__free(struct recorder *recorder)
{
	if (!recorder)
		return;
	store__close(&recorder->store);
	stats_file__free(&recorder->stats_file);
	clock_meter__free(recorder->meter);
	free(recorder);
}
