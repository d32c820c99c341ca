// SPDX-License-Identifier: BSD-2-Clause
#include "counters/member.h"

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

static void __printf(2) warn(struct member *member, const char *format, ...)
{
	__cleanup_free char *line = NULL;
	char text[512];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	line = xasprintf("%s: %s", jit_binary_name(member->program->binary), text);
	counting__warn(member->counting, member->process, line);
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
static int check(struct member *member, int err)
{
	if (!err || err == -ESRCH || err == -EAGAIN || take(member->warned, true))
		return err;
	warn(member, "cannot take a snapshot: %s", explain_failure(err));
	return err;
}

void member__begin(struct member *member, uint64_t code_start, const char *name)
{
	snapshot__init(&member->snapshot, member->program,
		       code_start - member->program->code_address);
	member->series = name ? series__new(name) : NULL;
}

static struct counted_module look_up(const struct member *member)
{
	struct counted_module module = {};

	tracker__module(member->counting->tracker, member->key.image, member->key.module, &module);
	return module;
}

bool member__is_unmapped(const struct member *member)
{
	return look_up(member).unmapped;
}

static int64_t take_copy(struct member *member, struct snapshot *snapshot, enum moment moment)
{
	member->key.moment = moment;
	return snapshot__take_copy(snapshot, member->counting->tracker, member->key);
}

static void take_fork_copy(struct member *member, const struct counted_module *module)
{
	struct snapshot at_fork;

	if (!module->copies[AT_FORK] || take(member->took_fork_copy, true))
		return;
	snapshot__init(&at_fork, member->program,
		       module->code_start - member->program->code_address);
	if (take_copy(member, &at_fork, AT_FORK) >= 0 && member->series &&
	    !member->series->is_shared) {
		baseline__set(&member->series->baseline, &at_fork);
		member->inherited = false;
	}
	if (module->copies[AT_FORK] == COPY_CUT)
		warn(member, "some of its parent's counts are not left out; raise --final-size");
	snapshot__free(&at_fork);
}

/* The lock keeps an older reading of a shared file from replacing a newer one. */
static int store(struct member *member, enum writing writing, const struct target *target)
{
	struct shelf *shelf = member->counting->shelf;
	struct snapshot *snapshot = &member->snapshot;
	struct series *series = member->series;
	int err = 0;

	if (snapshot->shared_fd >= 0 && !series->is_shared)
		series = member->series = shelf__share(shelf, series, &snapshot->shared);
	pthread_mutex_lock(&series->lock);
	if (snapshot->shared_fd >= 0)
		err = snapshot__read_shared(snapshot);
	if (!err && take(member->needs_baseline, false) && !series->baseline.counters)
		baseline__set(&series->baseline, snapshot);
	if (!err && writing != WRITE_NOTHING &&
	    (take(snapshot->changed, false) || writing == WRITE_ALWAYS ||
	     snapshot->heap_values.count || !shelf__has(shelf, series)))
		err = shelf__write(shelf, series, snapshot, target);
	pthread_mutex_unlock(&series->lock);
	return check(member, err);
}

/* Counters that stay blank may only mean that the runtime has yet to move them, or has done so. */
static bool may_count_elsewhere(const struct member *member)
{
	return member->program->may_relocate && member->snapshot.shared_fd < 0 &&
	       snapshot__is_blank(&member->snapshot);
}

static int read_live(struct member *member)
{
	int err = snapshot__read_live(&member->snapshot, process__target(member->process));

	if (!member->settled) {
		member->readings++;
		member->settled = !err && (member->readings >= MAX_EARLY_READINGS ||
					   !may_count_elsewhere(member));
	}
	return check(member, err);
}

uint64_t member__retry_after_ns(const struct member *member)
{
	if (!member->series || member->settled || member->readings >= MAX_EARLY_READINGS)
		return NEVER;
	return FIRST_SNAPSHOT_NS << member->readings;
}

void member__snapshot(struct member *member, enum writing writing)
{
	struct counted_module module = look_up(member);

	take_fork_copy(member, &module);
	if (module.unmapped)
		member__end(member, false);
	else if (member->series && !read_live(member))
		store(member, writing, process__target(member->process));
}

static const char *explain_gap(const struct member *member, enum copy_state state)
{
	bool has_snapshot = member->snapshot.read_live;

	if (state == COPY_CUT)
		return has_snapshot ? "did not fit in --final-size, and are from the last snapshot"
				    : "did not fit in --final-size, and are left uncounted";
	return has_snapshot ? "could not be read, and are from the last snapshot"
			    : "were never used or were swapped out, and are left uncounted";
}

/* Returns the word that the index has for the outcome. */
static const char *store_final(struct member *member, enum copy_state state, int64_t missing)
{
	struct snapshot *snapshot = &member->snapshot;
	bool copied = state != COPY_NONE && missing >= 0;

	if (!copied && !snapshot->read_live) {
		warn(member, "it ended before its counters could be taken");
		return "missed";
	}
	/* Zeros would claim that nothing ran. */
	if (!member->settled && may_count_elsewhere(member)) {
		if (!member->inherited && !member->took_fork_copy)
			warn(member,
			     "it ended with nothing counted; if it ran in continuous mode, use its own file");
		return "missed";
	}
	if (store(member, WRITE_IF_CHANGED, &TARGET_CLOSED))
		return "missed";
	if (!copied && snapshot->shared_fd < 0) {
		warn(member, "its final counters were not copied; the last snapshot stands");
		return "snapshot";
	}
	if (missing > 0)
		warn(member, "%" PRId64 " bytes of its final counters %s", missing,
		     explain_gap(member, state));
	if (!missing && state == COPY_CUT)
		warn(member, "its final value profiles or records %s", explain_gap(member, state));
	else if (snapshot->values_are_old)
		warn(member, "its value profiles are on the heap, and are from the last snapshot");
	return missing > 0 || state == COPY_CUT || snapshot->values_are_old ? "partial" : "final";
}

static void note_outcome(struct member *member, const char *outcome)
{
	__cleanup_json json_object *line = json_object_new_object();

	json__add_number(line, "pid", member->process->pid);
	json__add_string(line, "comm", member->process->stats.comm);
	json__add_string(line, "binary", jit_binary_name(member->program->binary));
	json__add_number(line, "raw_version", (uint32_t)member->program->layout.version_word);
	json__add_string(line, "state", outcome);
	pthread_mutex_lock(&member->series->lock);
	shelf__note(member->counting->shelf, member->series, line);
	if (member->inherited && member->series->written && !member->series->is_shared)
		add_shared(member->counting->nr_inherited, 1);
	pthread_mutex_unlock(&member->series->lock);
}

/* The copy is taken in any case, since that frees its room. */
void member__end(struct member *member, bool alive)
{
	struct counted_module module = look_up(member);
	enum copy_state state = module.copies[AT_END];
	int64_t missing = state == COPY_NONE ? 0 : take_copy(member, &member->snapshot, AT_END);

	take_fork_copy(member, &module);
	if (member->series && alive && !module.unmapped && !read_live(member) &&
	    !store(member, WRITE_IF_CHANGED, process__target(member->process)))
		note_outcome(member, "running");
	else if (member->series)
		note_outcome(member, store_final(member, state, missing));
	series__free(take(member->series, NULL));
	snapshot__free(&member->snapshot);
	tracker__put(member->counting->tracker, take(member->program, NULL));
	member->ended = true;
}
