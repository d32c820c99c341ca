// SPDX-License-Identifier: BSD-2-Clause
#include "observer/code.h"

#include "observer/doubt.h"
#include "runtimes/addresses.h"

/* A walk reads this much code at once, in case the process is about to end. The rest waits. */
#define MAX_EARLY_BYTES (4U << 20)
/* Past this, what a walk finds is kept without its lines and unwind data. */
#define MAX_HELD_BYTES (256U << 20)

struct merge {
	struct table *found; /* NULL unless a merge is open */
	VEC(uint64_t) confirmed; /* starts of functions in the table that are known to be live */
	VEC(const char *) complete; /* the runtimes whose walks have found everything */
	uint64_t began_ns;
	uint64_t ended_ns; /* of the walks */
	bool polled;
	uint64_t barrier_bytes;
	uint64_t lost; /* BPF's count when the walks ended */
	uint64_t held_bytes;
};

struct code {
	struct merge merge;
	struct doubt doubt;
	uint64_t last_retired_ns;
};

static void retire(struct process *process, struct function *function, uint64_t time_ns,
		   bool replaced)
{
	if (doubt__covers(&process->code->doubt, function)) {
		time_ns = process->code->doubt.since_ns + 1;
		replaced = false;
	}
	if (time_ns > process->confirmed_ns) {
		time_ns = process->confirmed_ns;
		replaced = false;
	}
	process__report(process, MAX(time_ns, function->time_ns + 1),
			(struct change){ .type = CHANGE_UNLOAD,
					 .function = function,
					 .replaced = replaced });
	table__remove(process->table, function);
	function__free(function);
	process->stats.unloads++;
	process->code->last_retired_ns = MAX(process->code->last_retired_ns, time_ns);
}

static void evict(struct process *process, const struct range *range, uint64_t time_ns,
		  const struct function *spared)
{
	table__for_each_in(function, process->table, range->start, range->end) {
		if (function != spared)
			retire(process, function, time_ns, true);
	}
}

static void confirm(struct process *process, uint64_t start)
{
	if (process->code->merge.found)
		*vec_add(&process->code->merge.confirmed) = start;
}

/*
 * A walk finds a function where another was, and no event has told when that changed. The old one
 * ends when it was last known to be there, and the new one begins with the walk.
 */
static void evict_unseen(struct process *process, struct function *function)
{
	uint64_t last_known_ns = function->time_ns;

	table__for_each_in(old, process->table, function->range.start, function->range.end) {
		if (old->kind->unnamed ||
		    !(process->code->merge.polled || doubt__covers(&process->code->doubt, old)))
			continue;
		retire(process, old, last_known_ns, false);
		function->time_ns = MAX(function->time_ns, process->code->merge.began_ns);
	}
}

/* Takes over the function. */
static void install(struct process *process, struct function *function, const struct jit_code *code,
		    bool walked, uint64_t told_ns)
{
	table__own(&process->table);
	if (walked)
		evict_unseen(process, function);
	/* It cannot have been there before what it replaces. */
	table__for_each_in(old, process->table, function->range.start, function->range.end)
		function->time_ns = MAX(function->time_ns, old->time_ns + 1);
	evict(process, &function->range, function->time_ns, NULL);
	process__report(process, function->time_ns,
			(struct change){ .type = CHANGE_LOAD,
					 .function = function,
					 .code = code,
					 .walked = walked,
					 .told_ns = told_ns });
	table__insert(process->table, function);
	confirm(process, function->range.start);
	process->stats.loads++;
}

/*
 * A runtime that announces the same name in the same place again has compiled it again. If a walk
 * or another runtime says so, it is the same function.
 */
static bool is_known(const struct table *table, const struct kind *kind,
		     const struct jit_code *code, bool walked)
{
	const struct function *known = table__starting_at(table, code->start);

	if (!known || range__size(&known->range) != code->size)
		return false;
	if (kind->unnamed && !known->kind->unnamed)
		return walked || known->kind->runtime != kind->runtime;
	return (walked || known->kind->runtime != kind->runtime) &&
	       !strcmp(known->name, code->name);
}

/* A JIT may register one unwind entry for a whole area of code, which passes for a function. */
static bool would_hide_names(const struct table *table, const struct kind *kind,
			     const struct jit_code *code)
{
	if (!kind->unnamed)
		return false;
	table__for_each_in(other, table, code->start, code->start + code->size) {
		if (!other->kind->unnamed && other->kind->runtime != kind->runtime)
			return true;
	}
	return false;
}

/* Without probes, other code may have been there until just before it was read. */
static uint64_t valid_from_ns(const struct process *process, const struct jit_code *code,
			      uint64_t time_ns)
{
	return process->context->no_probes ? now_ns() : code->time_ns ?: time_ns;
}

int code__stage(struct process *process, const struct kind *kind, const struct jit_code *given,
		uint64_t time_ns)
{
	struct jit_code copy = *given, *code = &copy;
	struct merge *merge = &process->code->merge;
	__cleanup_free void *bytes = NULL;
	struct function *function;

	if (is_known(merge->found, kind, code, true) ||
	    would_hide_names(merge->found, kind, code) ||
	    would_hide_names(process->table, kind, code))
		return 0;
	table__discard(merge->found, code->start, code->start + code->size);
	if (is_known(process->table, kind, code, true)) {
		/* Only an event would tell if other code of that size had taken its place. */
		if (!process->context->no_probes ||
		    table__starting_at(process->table, code->start)->kind->unnamed == kind->unnamed)
			confirm(process, code->start);
		return 0;
	}
	if (table__is_full(merge->found))
		return -E2BIG;
	if (!code->bytes && merge->held_bytes + code->size <= MAX_EARLY_BYTES) {
		bytes = xrealloc(NULL, code->size);
		if (!target__read(process__target(process), code->start, bytes, code->size))
			code->bytes = bytes;
	}
	if (merge->held_bytes > MAX_HELD_BYTES)
		*code = (struct jit_code){ code->start,
					   code->size,
					   code->name,
					   .flags = code->flags,
					   .time_ns = code->time_ns,
					   .entry_offset = code->entry_offset };
	code->time_ns = valid_from_ns(process, code, time_ns);
	function = function__new(kind, code);
	if (code->bytes || code->nr_lines || code->cfi || code->flags) {
		function->held = code__hold(code);
		merge->held_bytes += code__held_bytes(code);
	}
	table__insert(merge->found, function);
	return 0;
}

int code__load(struct process *process, const struct kind *kind, const struct jit_code *given,
	       uint64_t time_ns)
{
	struct jit_code code = *given;

	/* A placeholder must not cost the name that the walk has found. */
	if (process->code->merge.found &&
	    !(kind->unnamed && is_known(process->code->merge.found, kind, &code, false)))
		table__discard(process->code->merge.found, code.start, code.start + code.size);
	if (is_known(process->table, kind, &code, false))
		return 0;
	if (table__is_full(process->table)) {
		code__unload(process, code.start, code.start + code.size, time_ns);
		return -E2BIG;
	}
	code.time_ns = valid_from_ns(process, &code, time_ns);
	if (process->context->no_probes)
		process->confirmed_ns = MIN(process->confirmed_ns, code.time_ns);
	install(process, function__new(kind, &code), &code, false, time_ns);
	return 0;
}

static void retire_range(struct process *process, uint64_t start, uint64_t end, uint64_t time_ns)
{
	if (!table__first_in(process->table, start, end))
		return;
	table__own(&process->table);
	table__for_each_in(function, process->table, start, end)
		retire(process, function, time_ns, false);
}

void code__finish(struct process *process, const struct jit_blob *code, uint64_t time_ns)
{
	if (code->data)
		process__report(process, time_ns,
				(struct change){ .type = CHANGE_FINAL_CODE,
						 .start = code->address,
						 .size = code->size,
						 .bytes = code->data });
}

void code__unload(struct process *process, uint64_t start, uint64_t end, uint64_t time_ns)
{
	if (process->code->merge.found)
		table__discard(process->code->merge.found, start, end);
	retire_range(process, start, end, time_ns);
}

/* A walk that ran ahead of this event has seen what came after it, and no event may repeat that. */
void code__unmap(struct process *process, uint64_t start, uint64_t end, uint64_t time_ns)
{
	if (!process->code->merge.found || time_ns >= process->code->merge.began_ns) {
		code__unload(process, start, end, time_ns);
		return;
	}
	table__for_each_in(function, process->code->merge.found, start, end)
		function->time_ns = MAX(function->time_ns, time_ns + 1);
	retire_range(process, start, end, time_ns);
}

static void install_found(struct process *process, struct function *function)
{
	__cleanup_free struct jit_code *held = take(function->held, NULL);
	struct jit_code code = held ? *held : (struct jit_code){};

	code.start = function->range.start;
	code.size = range__size(&function->range);
	code.name = function->name;
	table__remove(process->code->merge.found, function);
	if (is_known(process->table, function->kind, &code, true) || table__is_full(process->table))
		function__free(function);
	else
		install(process, function, &code, true, process->code->merge.began_ns);
}

/* The walk may have seen the function at either address, or at both. */
static void move_in_merge(struct process *process, uint64_t from, uint64_t to, uint64_t time_ns)
{
	struct function *before = table__starting_at(process->code->merge.found, from);
	struct function *after = table__starting_at(process->code->merge.found, to);

	if (before && before->time_ns < time_ns)
		install_found(process, before);
	if (after && after != before)
		after->time_ns = MAX(after->time_ns, time_ns);
}

int code__move(struct process *process, uint64_t from, uint64_t to, uint64_t time_ns)
{
	struct function *function;
	struct range moved = { .start = to };

	if (process->code->merge.found)
		move_in_merge(process, from, to, time_ns);
	function = table__starting_at(process->table, from);
	if (function && doubt__covers(&process->code->doubt, function))
		retire_range(process, from, from + 1, time_ns);
	if (!table__starting_at(process->table, from)) {
		/* Whatever it is, it has taken the place of what was there. */
		function = table__first_in(process->table, to, to + 1);
		if (function && function->time_ns < time_ns)
			retire(process, table__first_in(table__own(&process->table), to, to + 1),
			       time_ns, false);
		return -ENOENT;
	}
	function = table__starting_at(table__own(&process->table), from);
	moved.end = to + range__size(&function->range);
	if (moved.end < to || to == from)
		return -EINVAL;
	if (process->code->merge.found)
		table__discard(process->code->merge.found, moved.start, moved.end);
	evict(process, &moved, time_ns, function);
	process__report(process, MAX(time_ns, function->time_ns + 1),
			(struct change){ .type = CHANGE_MOVE, .function = function, .start = to });
	table__remove(process->table, function);
	function->range = moved;
	function->time_ns = MAX(time_ns, function->time_ns + 1);
	table__insert(process->table, function);
	confirm(process, to);
	process->stats.moves++;
	process->code->last_retired_ns = time_ns;
	return 0;
}

/* Unloads the runtime's functions, apart from those whose starts are in the sorted list. */
static void sweep(struct process *process, const char *runtime, const uint64_t *kept,
		  size_t nr_kept, uint64_t time_ns)
{
	__cleanup_vec VEC(uint64_t) gone = {};

	table__for_each(function, process->table) {
		if (function->kind->runtime == runtime &&
		    !(nr_kept && bsearch(&function->range.start, kept, nr_kept, sizeof(*kept),
					 addresses__compare)))
			*vec_add(&gone) = function->range.start;
	}
	vec_for_each(start, &gone)
		retire(process, table__starting_at(table__own(&process->table), *start), time_ns,
		       false);
}

void code__unload_runtime(struct process *process, const char *runtime, uint64_t time_ns)
{
	sweep(process, runtime, NULL, 0, time_ns);
}

uint64_t code__last_retired_ns(const struct process *process)
{
	return process->code->last_retired_ns;
}

void code__fork(struct process *parent, struct process *child, uint64_t time_ns, bool in_doubt)
{
	table__put(child->table);
	child->table = table__share(parent->table);
	if (parent->confirmed_ns != NEVER)
		child->confirmed_ns = time_ns;
	if (child->table->count && in_doubt)
		doubt__begin(&child->code->doubt, time_ns);
}

uint64_t code__doubted_since_ns(const struct process *process)
{
	return process->code->doubt.since_ns;
}

void code__compare_inherited(struct process *process, size_t limit)
{
	if (process->code->doubt.since_ns && process->table->count <= limit)
		doubt__narrow(&process->code->doubt, process->table, process__target(process), NULL,
			      0);
}

void code__end_doubt(struct process *process)
{
	struct merge *merge = &process->code->merge;

	if (process->code->doubt.since_ns)
		doubt__narrow(&process->code->doubt, process->table, process__target(process),
			      merge->confirmed.items, merge->confirmed.count);
	/* One that has gone is about to end, and that takes no dump of its own. */
	if (!process->code->doubt.since_ns || !process__is_current(process))
		return;
	table__for_each(function, table__own(&process->table)) {
		if (doubt__covers(&process->code->doubt, function))
			retire(process, function, process->code->doubt.since_ns + 1, false);
	}
	doubt__clear(&process->code->doubt);
}

void code__void_doubted(struct process *process)
{
	if (!process->code->doubt.since_ns)
		return;
	ranges__for_each(struct range, range, &process->code->doubt.ranges)
		process__report(process, process->code->doubt.since_ns + 1,
				(struct change){ .type = CHANGE_UNSURE,
						 .start = range->start,
						 .size = range__size(range) });
}

void code__forget_doubted(struct process *process)
{
	if (!process->code->doubt.since_ns)
		return;
	table__for_each(function, table__own(&process->table)) {
		if (doubt__covers(&process->code->doubt, function)) {
			table__remove(process->table, function);
			function__free(function);
		}
	}
}

static void close_merge(struct merge *merge)
{
	table__put(merge->found);
	vec_free(&merge->confirmed);
	vec_free(&merge->complete);
	*merge = (struct merge){};
}

void code__init(struct process *process)
{
	process->code = xcalloc(1, sizeof(*process->code));
	process->table = table__new();
	process->confirmed_ns = NEVER;
}

void code__free(struct process *process)
{
	close_merge(&process->code->merge);
	doubt__clear(&process->code->doubt);
	table__put(process->table);
	free(process->code);
}

void code__clear(struct process *process)
{
	code__free(process);
	code__init(process);
}

void code__begin_walk(struct process *process, bool polled)
{
	struct merge *merge = &process->code->merge;

	if (!merge->found)
		*merge = (struct merge){ table__new(), .began_ns = now_ns(),
					 .barrier_bytes = UINT64_MAX };
	merge->polled |= polled;
}

void code__complete_walk(struct process *process, const char *runtime)
{
	*vec_add(&process->code->merge.complete) = runtime;
}

const struct table *code__staged(const struct process *process)
{
	return process->code->merge.found;
}

void code__set_barrier(struct process *process)
{
	struct merge *merge = &process->code->merge;

	merge->barrier_bytes = read_shared(process->slot->produced_bytes);
	merge->ended_ns = now_ns();
	merge->lost = read_shared(process->slot->lost);
}

bool code__merge_is_due(const struct process *process)
{
	const struct merge *merge = &process->code->merge;

	return merge->found && read_shared(process->slot->consumed_bytes) >= merge->barrier_bytes;
}

uint64_t code__barrier_ns(const struct process *process)
{
	return process->code->merge.ended_ns;
}

bool code__merge_is_sound(const struct process *process)
{
	const struct merge *merge = &process->code->merge;

	return merge->found && !process->ended && merge->lost <= process->seen_lost;
}

void code__finish_merge(struct process *process)
{
	struct merge *merge = &process->code->merge;

	if (!code__merge_is_sound(process)) {
		close_merge(merge);
		return;
	}
	table__for_each(function, merge->found) {
		confirm(process, function->range.start);
		install_found(process, function);
	}
	vec_sort(&merge->confirmed, addresses__compare);
	code__end_doubt(process);
	vec_for_each(runtime, &merge->complete)
		sweep(process, *runtime, merge->confirmed.items, merge->confirmed.count,
		      merge->began_ns);
	if (process->context->no_probes)
		process->confirmed_ns = merge->began_ns;
	close_merge(merge);
}
