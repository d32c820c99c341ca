// SPDX-License-Identifier: BSD-2-Clause
#include "calls/follow.h"

#include <inttypes.h>
#include <utlist.h>

#include "base/log.h"
#include "base/ranges.h"
#include "calls.skel.h"
#include "calls/breakpoint.h"
#include "observer/process.h"

#define MAX_LISTED 20
#define MAX_ROWS 262144

/* A live function that a pattern matches. */
struct match {
	struct range range;
	struct match *prev, *next;
	char *name;
	bool partial; /* it, or another version of it, may have been called with no breakpoint */
	struct breakpoint breakpoint;
};

struct follower {
	struct calls *calls;
	pid_t pid;
	struct ranges by_address;
	struct match *newest_first;
	size_t count;
	bool changed;
	bool warned_of_count;
	bool warned_of_error;
};

static struct follower *follower_of(struct calls *calls, struct process *process)
{
	struct follower *follower = process->sink_state[calls->sink.index];

	if (!follower) {
		follower = process->sink_state[calls->sink.index] = xcalloc(1, sizeof(*follower));
		follower->calls = calls;
		follower->pid = process->pid;
	}
	return follower;
}

static void add_row(struct calls *calls, struct row *row)
{
	pthread_mutex_lock(&calls->lock);
	if (calls->rows.count == calls->rows.capacity)
		rows__merge(&calls->rows);
	if (calls->rows.count < MAX_ROWS) {
		*vec_add(&calls->rows) = *row;
	} else {
		add_shared(calls->bpf->bss->lost_counts, row->totals.calls);
		free(row->name);
	}
	pthread_mutex_unlock(&calls->lock);
}

static void stop_counting(struct follower *follower, struct match *match, uint64_t end_ns)
{
	struct row row = { .pid = follower->pid, .jit = true };

	if (!match->breakpoint.events.count)
		return;
	row.name = xstrdup(match->name);
	row.partial = match->partial || !match->breakpoint.all_threads;
	row.totals.calls = breakpoint__remove(&match->breakpoint, follower->calls->bpf, end_ns);
	add_row(follower->calls, &row);
}

/* Takes over the name. */
static void add_match(struct follower *follower, uint64_t start, char *name)
{
	struct match *match = xcalloc(1, sizeof(*match));

	match->range = (struct range){ .start = start, .end = start + 1 };
	match->name = name;
	match->partial = read_shared(follower->calls->started);
	ranges__insert(&follower->by_address, &match->range);
	DL_PREPEND(follower->newest_first, match);
	follower->count++;
	follower->changed = true;
	write_shared(follower->calls->jit_matched, true);
}

static void remove_matches(struct follower *follower, uint64_t start, uint64_t end,
			   uint64_t time_ns)
{
	ranges__for_each_in(struct match, match, &follower->by_address, start, end) {
		stop_counting(follower, match, time_ns);
		ranges__remove(&follower->by_address, &match->range);
		DL_DELETE(follower->newest_first, match);
		follower->count--;
		follower->changed = true;
		free(match->name);
		free(match);
	}
}

static void consider(struct follower *follower, const struct function *function, uint64_t start)
{
	char *name;

	if (function->kind->unnamed)
		return;
	name = patterns__match(&follower->calls->options->patterns, function->name);
	if (name)
		add_match(follower, start + function->entry_offset, name);
}

static void inherit(struct follower *child, const struct follower *parent)
{
	ranges__for_each(struct match, match, &parent->by_address)
		add_match(child, match->range.start, xstrdup(match->name));
}

void follow__change(struct calls *calls, struct process *process, const struct change *change)
{
	struct follower *follower = follower_of(calls, process);
	const struct function *function = change->function;

	switch (change->type) {
	case CHANGE_START:
		if (change->parent)
			inherit(follower, follower_of(calls, change->parent));
		break;
	case CHANGE_LOAD:
		consider(follower, function, function->range.start);
		break;
	case CHANGE_MOVE:
	case CHANGE_UNLOAD:
		remove_matches(follower, function->range.start, function->range.end,
			       change->time_ns);
		if (change->type == CHANGE_MOVE)
			consider(follower, function, change->start);
		break;
	case CHANGE_LOST:
	case CHANGE_EXEC:
		remove_matches(follower, 0, UINT64_MAX, change->time_ns);
		break;
	case CHANGE_EXIT:
		remove_matches(follower, 0, UINT64_MAX, NEVER);
		free(take(process->sink_state[calls->sink.index], NULL));
		break;
	default:
		break;
	}
}

static void list_matches(struct follower *follower, bool started)
{
	const struct match *match;
	size_t listed = 0;

	calls__refuse(
		follower->calls,
		"PID %d: %zu JIT functions match, and the CPU has %d breakpoint slots%s; give a narrower pattern:",
		follower->pid, follower->count, HARDWARE_BREAKPOINTS,
		started ? ", which go to the newest" : "");
	DL_FOREACH(follower->newest_first, match) {
		if (listed++ == MAX_LISTED) {
			log_info("  and %zu more", follower->count - MAX_LISTED);
			break;
		}
		log_info("  %s", match->name);
	}
}

static const char *explain(int err)
{
	if (err == -ENOSPC)
		return "no hardware breakpoint slot is free; end the debugger, perf or jitsnoop that holds them";
	return strerror(-err);
}

static void start_counting(struct follower *follower, struct match *match)
{
	int err = breakpoint__set(&match->breakpoint, follower->calls->bpf, follower->pid,
				  match->range.start);

	if (!err)
		log_debug("PID %d: counting %s at %#" PRIx64, follower->pid, match->name,
			  match->range.start);
	if (!err || err == -ESRCH || take(follower->warned_of_error, true))
		return;
	calls__refuse(follower->calls, "PID %d: cannot count %s: %s", follower->pid, match->name,
		      explain(err));
}

/* The newest get the slots: a JIT often keeps a function's older versions long after their use. */
static void assign_slots(struct follower *follower)
{
	struct match *match;
	size_t rank = 0;

	DL_FOREACH(follower->newest_first, match) {
		if (rank++ >= HARDWARE_BREAKPOINTS) {
			match->partial = true;
			stop_counting(follower, match, NEVER);
		}
	}
	match = follower->newest_first;
	for (rank = 0; match && rank < HARDWARE_BREAKPOINTS; rank++, match = match->next) {
		if (!match->breakpoint.events.count)
			start_counting(follower, match);
	}
}

static bool have_one_name(const struct follower *follower)
{
	const struct match *match;

	DL_FOREACH(follower->newest_first, match) {
		if (strcmp(match->name, follower->newest_first->name) != 0)
			return false;
	}
	return true;
}

/* There are more matches than slots. False if the user is to narrow the pattern first. */
static bool make_do(struct follower *follower, bool started)
{
	bool can_narrow = !have_one_name(follower);
	struct match *match;

	if (!take(follower->warned_of_count, true)) {
		if (can_narrow)
			list_matches(follower, started);
		else
			log_warn(
				"PID %d: %s has %zu compiled versions, and only the last %d are counted",
				follower->pid, follower->newest_first->name, follower->count,
				HARDWARE_BREAKPOINTS);
	}
	if (!can_narrow) {
		DL_FOREACH(follower->newest_first, match)
			match->partial = true;
	}
	return started || !can_narrow;
}

void follow__settle(struct calls *calls, struct process *process)
{
	struct follower *follower = process->sink_state[calls->sink.index];
	bool started = read_shared(calls->started);

	if (process->is_jit)
		write_shared(calls->saw_jit, true);
	/* The PID of a process that has ended may be another's by now. */
	if (!follower || !take(follower->changed, false) || process__target(process)->dir < 0)
		return;
	if (follower->count <= HARDWARE_BREAKPOINTS || make_do(follower, started))
		assign_slots(follower);
}
