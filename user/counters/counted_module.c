// SPDX-License-Identifier: BSD-2-Clause
#include "counters/counted_module.h"

#include <inttypes.h>

#include "base/log.h"
#include "recording/layout.h"

#define MAX_WARNINGS 20
#define MAX_EARLY_READINGS 7

void counting__warn(struct counting *counting, const struct process *process, const char *text)
{
	if (add_shared(counting->nr_warnings, 1) < MAX_WARNINGS || log_verbosity)
		log_warn("PID %d (%s): %s", process->pid, process->stats.comm, text);
}

void counting__summarize(const struct counting *counting)
{
	if (counting->nr_warnings > MAX_WARNINGS && !log_verbosity)
		log_info("%" PRIu64 " more warnings were not shown; " COUNTERS_INDEX_FILE
			 " has the state of each file",
			 counting->nr_warnings - MAX_WARNINGS);
	if (counting->nr_inherited)
		log_info(
			"%" PRIu64
			" of the profiles are of forked children, and repeat the parent's counts up to the fork; --delta leaves those out",
			counting->nr_inherited);
}

static void __printf(2) warn(struct counted_module *module, const char *format, ...)
{
	__cleanup_free char *line = NULL;
	char text[512];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	line = xasprintf("%s: %s", jit_binary_name(module->program->binary), text);
	counting__warn(module->counting, module->process, line);
}

static const char *explain_failure(int err)
{
	switch (-err) {
	case ESTALE:
		return "the binary was overwritten; restart the program";
	case E2BIG:
		return "its value profiles are too large";
	case ENODATA:
		return "its continuous-mode file was overwritten; put %m or %p in its name";
	default:
		return "its counters cannot be read";
	}
}

/* A process that has just ended, or a module that is being loaded, is no news. */
static int check(struct counted_module *module, int err)
{
	if (!err || err == -ESRCH || err == -EAGAIN || take(module->warned, true))
		return err;
	warn(module, "cannot take a snapshot: %s", explain_failure(err));
	return err;
}

void counted_module__begin(struct counted_module *module, uint64_t code_start, const char *name)
{
	snapshot__init(&module->snapshot, module->program,
		       code_start - module->program->code_address);
	module->series = name ? series__new(name) : NULL;
}

static struct tracked_module look_up(const struct counted_module *module)
{
	struct tracked_module tracked = {};

	tracker__module(module->counting->tracker, module->key.image, module->key.module, &tracked);
	return tracked;
}

bool counted_module__is_unmapped(const struct counted_module *module)
{
	return look_up(module).unmapped;
}

static int64_t take_copy(struct counted_module *module, struct snapshot *snapshot,
			 enum moment moment)
{
	module->key.moment = moment;
	return snapshot__take_copy(snapshot, module->counting->tracker, module->key);
}

static void take_fork_copy(struct counted_module *module, const struct tracked_module *tracked)
{
	struct snapshot at_fork;

	if (!tracked->copies[AT_FORK] || take(module->took_fork_copy, true))
		return;
	snapshot__init(&at_fork, module->program,
		       tracked->code_start - module->program->code_address);
	if (take_copy(module, &at_fork, AT_FORK) >= 0 && module->series &&
	    !module->series->is_shared) {
		baseline__set(&module->series->baseline, &at_fork);
		module->inherited = false;
	}
	if (tracked->copies[AT_FORK] == COPY_CUT)
		warn(module, "some of its parent's counts are not left out; raise --final-size");
	snapshot__free(&at_fork);
}

/* The lock keeps an older reading of a shared file from replacing a newer one. */
static int store(struct counted_module *module, enum writing writing, const struct target *target)
{
	struct snapshot_store *store = module->counting->store;
	struct snapshot *snapshot = &module->snapshot;
	struct series *series = module->series;
	int err = 0;

	if (snapshot->shared_fd >= 0 && !series->is_shared)
		series = module->series = snapshot_store__share(store, series, &snapshot->shared);
	pthread_mutex_lock(&series->lock);
	if (snapshot->shared_fd >= 0)
		err = snapshot__read_shared(snapshot);
	if (!err && take(module->needs_baseline, false) && !series->baseline.counters)
		baseline__set(&series->baseline, snapshot);
	if (!err && writing != WRITE_NOTHING &&
	    (take(snapshot->changed, false) || writing == WRITE_ALWAYS ||
	     snapshot->heap_values.count || !snapshot_store__has(store, series)))
		err = snapshot_store__write(store, series, snapshot, target);
	pthread_mutex_unlock(&series->lock);
	return check(module, err);
}

/* Counters that stay blank may only mean that the runtime has yet to move them, or has done so. */
static bool may_count_elsewhere(const struct counted_module *module)
{
	return module->program->may_relocate && module->snapshot.shared_fd < 0 &&
	       snapshot__is_blank(&module->snapshot);
}

static int read_live(struct counted_module *module)
{
	int err = snapshot__read_live(&module->snapshot, process__target(module->process));

	if (!module->settled) {
		module->readings++;
		module->settled = !err && (module->readings >= MAX_EARLY_READINGS ||
					   !may_count_elsewhere(module));
	}
	return check(module, err);
}

uint64_t counted_module__retry_after_ns(const struct counted_module *module)
{
	if (!module->series || module->settled || module->readings >= MAX_EARLY_READINGS)
		return NEVER;
	return FIRST_SNAPSHOT_NS << module->readings;
}

void counted_module__snapshot(struct counted_module *module, enum writing writing)
{
	struct tracked_module tracked = look_up(module);

	take_fork_copy(module, &tracked);
	if (tracked.unmapped)
		counted_module__end(module, false);
	else if (module->series && !read_live(module))
		store(module, writing, process__target(module->process));
}

static const char *explain_gap(const struct counted_module *module, enum copy_state state)
{
	bool has_snapshot = module->snapshot.read_live;

	if (state == COPY_CUT)
		return has_snapshot ? "did not fit in --final-size, and are from the last snapshot"
				    : "did not fit in --final-size, and are left uncounted";
	return has_snapshot ? "could not be read, and are from the last snapshot"
			    : "were never used or were swapped out, and are left uncounted";
}

/* Returns the word that the index has for the outcome. */
static const char *store_final(struct counted_module *module, enum copy_state state,
			       int64_t missing)
{
	struct snapshot *snapshot = &module->snapshot;
	bool copied = state != COPY_NONE && missing >= 0;

	if (!copied && !snapshot->read_live) {
		warn(module, "it ended before its counters could be taken");
		return "missed";
	}
	/* Zeros would claim that nothing ran. */
	if (!module->settled && may_count_elsewhere(module)) {
		if (!module->inherited && !module->took_fork_copy)
			warn(module,
			     "it ended with nothing counted; if it ran in continuous mode, use its own file");
		return "missed";
	}
	if (store(module, WRITE_IF_CHANGED, &TARGET_CLOSED))
		return "missed";
	if (!copied && snapshot->shared_fd < 0) {
		warn(module, "its final counters were not copied; the last snapshot stands");
		return "snapshot";
	}
	if (missing > 0)
		warn(module, "%" PRId64 " bytes of its final counters %s", missing,
		     explain_gap(module, state));
	if (!missing && state == COPY_CUT)
		warn(module, "its final value profiles or records %s", explain_gap(module, state));
	else if (snapshot->values_are_old)
		warn(module, "its value profiles are on the heap, and are from the last snapshot");
	return missing > 0 || state == COPY_CUT || snapshot->values_are_old ? "partial" : "final";
}

static void note_outcome(struct counted_module *module, const char *outcome)
{
	__cleanup_json json_object *line = json_object_new_object();

	json__add_number(line, "pid", module->process->pid);
	json__add_string(line, "comm", module->process->stats.comm);
	json__add_string(line, "binary", jit_binary_name(module->program->binary));
	json__add_number(line, "raw_version", (uint32_t)module->program->layout.version_word);
	json__add_string(line, "state", outcome);
	pthread_mutex_lock(&module->series->lock);
	snapshot_store__note(module->counting->store, module->series, line);
	if (module->inherited && module->series->written && !module->series->is_shared)
		add_shared(module->counting->nr_inherited, 1);
	pthread_mutex_unlock(&module->series->lock);
}

/* The copy is taken in any case, since that frees its room. */
void counted_module__end(struct counted_module *module, bool alive)
{
	struct tracked_module tracked = look_up(module);
	enum copy_state state = tracked.copies[AT_END];
	int64_t missing = state == COPY_NONE ? 0 : take_copy(module, &module->snapshot, AT_END);

	take_fork_copy(module, &tracked);
	if (module->series && alive && !tracked.unmapped && !read_live(module) &&
	    !store(module, WRITE_IF_CHANGED, process__target(module->process)))
		note_outcome(module, "running");
	else if (module->series)
		note_outcome(module, store_final(module, state, missing));
	series__free(take(module->series, NULL));
	snapshot__free(&module->snapshot);
	tracker__put(module->counting->tracker, take(module->program, NULL));
	module->ended_ns = now_ns();
}
