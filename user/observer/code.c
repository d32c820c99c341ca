// SPDX-License-Identifier: BSD-2-Clause
#include "observer/code.h"

#include "observer/doubt.h"
#include "runtimes/addresses.h"

/* A walk reads this much code at once, in case the process is about to end. The rest waits. */
#define MAX_EARLY_BYTES (4U << 20)
/* Past this, what a walk finds is kept without its lines and unwind data. */
#define MAX_HELD_BYTES (256U << 20)

static void retire(struct process *process, struct function *function, uint64_t time_ns,
		   bool replaced)
{
	if (doubt__covers(&process->doubt, function)) {
		time_ns = process->doubt.since_ns + 1;
		replaced = false;
	}
	process__report(process, &(struct change){ .type = CHANGE_UNLOAD,
						   .time_ns = MAX(time_ns, function->time_ns + 1),
						   .function = function,
						   .replaced = replaced });
	table__remove(process->table, function);
	function__free(function);
	process->stats.unloads++;
	process->last_retired_ns = MAX(process->last_retired_ns, time_ns);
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
	if (process->merge.found)
		*vec_add(&process->merge.confirmed) = start;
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
		    !(process->merge.polled || doubt__covers(&process->doubt, old)))
			continue;
		retire(process, old, last_known_ns, false);
		function->time_ns = MAX(function->time_ns, process->merge.began_ns);
	}
}

/* Takes over the function. */
static void install(struct process *process, struct function *function, const struct jit_code *code,
		    bool walked)
{
	table__own(&process->table);
	if (walked)
		evict_unseen(process, function);
	/* It cannot have been there before what it replaces. */
	table__for_each_in(old, process->table, function->range.start, function->range.end)
		function->time_ns = MAX(function->time_ns, old->time_ns + 1);
	evict(process, &function->range, function->time_ns, NULL);
	process__report(process, &(struct change){ .type = CHANGE_LOAD,
						   .time_ns = function->time_ns,
						   .function = function,
						   .code = code,
						   .walked = walked });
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

static int stage(struct process *process, const struct kind *kind, struct jit_code *code)
{
	struct merge *merge = &process->merge;
	__cleanup_free void *bytes = NULL;
	struct function *function;

	if (is_known(merge->found, kind, code, true) ||
	    would_hide_names(merge->found, kind, code) ||
	    would_hide_names(process->table, kind, code))
		return 0;
	table__discard(merge->found, code->start, code->start + code->size);
	if (is_known(process->table, kind, code, true)) {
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
	code->time_ns = code->time_ns ?: merge->valid_from_ns;
	function = function__new(kind, code);
	if (code->bytes || code->nr_lines || code->cfi || code->flags) {
		function->held = code__hold(code);
		merge->held_bytes += code__held_bytes(code);
	}
	table__insert(merge->found, function);
	return 0;
}

static const void *bytes_in_hit(const struct process *process, uint64_t start, uint64_t size)
{
	for (size_t i = 0; process->hit && i < JIT_MAX_BLOBS; i++) {
		const struct jit_blob *blob = &process->hit->blobs[i];
		uint64_t offset = start - blob->address;

		if (blob->data && offset < blob->size && size <= blob->size - offset)
			return (const char *)blob->data + offset;
	}
	return NULL;
}

int code__load(struct process *process, const struct kind *kind, const struct jit_code *given)
{
	struct jit_code code = *given;

	if (process->merge.walking)
		return stage(process, kind, &code);
	/* A placeholder must not cost the name that the walk has found. */
	if (process->merge.found &&
	    !(kind->unnamed && is_known(process->merge.found, kind, &code, false)))
		table__discard(process->merge.found, code.start, code.start + code.size);
	if (is_known(process->table, kind, &code, false))
		return 0;
	if (table__is_full(process->table)) {
		code__unload(process, code.start, code.start + code.size);
		return -E2BIG;
	}
	code.time_ns = code.time_ns ?: process->time_ns;
	code.bytes = code.bytes ?: bytes_in_hit(process, code.start, code.size);
	install(process, function__new(kind, &code), &code, false);
	return 0;
}

static void retire_range(struct process *process, uint64_t start, uint64_t end)
{
	if (!table__first_in(process->table, start, end))
		return;
	table__own(&process->table);
	table__for_each_in(function, process->table, start, end)
		retire(process, function, process->time_ns, false);
}

void code__finish(struct process *process, const struct jit_blob *code)
{
	if (code->data)
		process__report(process, &(struct change){ .type = CHANGE_FINAL_CODE,
							   .start = code->address,
							   .size = code->size,
							   .bytes = code->data });
}

void code__unload(struct process *process, uint64_t start, uint64_t end)
{
	if (process->merge.found)
		table__discard(process->merge.found, start, end);
	retire_range(process, start, end);
}

/* A walk that ran ahead of this event has seen what came after it, and no event may repeat that. */
void code__unmap(struct process *process, uint64_t start, uint64_t end)
{
	if (!process->merge.found || process->time_ns >= process->merge.began_ns) {
		code__unload(process, start, end);
		return;
	}
	table__for_each_in(function, process->merge.found, start, end)
		function->time_ns = MAX(function->time_ns, process->time_ns + 1);
	retire_range(process, start, end);
}

static void install_found(struct process *process, struct function *function)
{
	__cleanup_free struct jit_code *held = take(function->held, NULL);
	struct jit_code code = held ? *held : (struct jit_code){};

	code.start = function->range.start;
	code.size = range__size(&function->range);
	code.name = function->name;
	table__remove(process->merge.found, function);
	if (is_known(process->table, function->kind, &code, true) || table__is_full(process->table))
		function__free(function);
	else
		install(process, function, &code, true);
}

/* The walk may have seen the function at either address, or at both. */
static void move_in_merge(struct process *process, uint64_t from, uint64_t to)
{
	struct function *before = table__starting_at(process->merge.found, from);
	struct function *after = table__starting_at(process->merge.found, to);

	if (before && before->time_ns < process->time_ns)
		install_found(process, before);
	if (after && after != before)
		after->time_ns = MAX(after->time_ns, process->time_ns);
}

int code__move(struct process *process, uint64_t from, uint64_t to)
{
	struct function *function;
	struct range moved = { .start = to };

	if (process->merge.found)
		move_in_merge(process, from, to);
	function = table__starting_at(process->table, from);
	if (function && doubt__covers(&process->doubt, function))
		retire_range(process, from, from + 1);
	if (!table__starting_at(process->table, from)) {
		/* Whatever it is, it has taken the place of what was there. */
		function = table__first_in(process->table, to, to + 1);
		if (function && function->time_ns < process->time_ns)
			retire(process, table__first_in(table__own(&process->table), to, to + 1),
			       process->time_ns, false);
		return -ENOENT;
	}
	function = table__starting_at(table__own(&process->table), from);
	moved.end = to + range__size(&function->range);
	if (moved.end < to || to == from)
		return -EINVAL;
	if (process->merge.found)
		table__discard(process->merge.found, moved.start, moved.end);
	evict(process, &moved, process->time_ns, function);
	process__report(process,
			&(struct change){ .type = CHANGE_MOVE,
					  .time_ns = MAX(process->time_ns, function->time_ns + 1),
					  .function = function,
					  .start = to });
	table__remove(process->table, function);
	function->range = moved;
	function->time_ns = MAX(process->time_ns, function->time_ns + 1);
	table__insert(process->table, function);
	confirm(process, to);
	process->stats.moves++;
	process->last_retired_ns = process->time_ns;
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

void code__unload_runtime(struct process *process, const struct jit_runtime *runtime)
{
	code__finish_merge(process);
	sweep(process, runtime->name, NULL, 0, process->time_ns);
}

void code__end_doubt(struct process *process)
{
	struct merge *merge = &process->merge;

	doubt__narrow(process, merge->confirmed.items, merge->confirmed.count, SIZE_MAX);
	/* One that has gone is about to end, and that takes no dump of its own. */
	if (!process->doubt.since_ns || !process__is_current(process))
		return;
	table__for_each(function, table__own(&process->table)) {
		if (doubt__covers(&process->doubt, function))
			retire(process, function, process->time_ns, false);
	}
	doubt__clear(&process->doubt);
}

void code__void_doubted(struct process *process)
{
	if (!process->doubt.since_ns)
		return;
	ranges__for_each(struct range, range, &process->doubt.ranges)
		process__report(process, &(struct change){ .type = CHANGE_UNSURE,
							   .time_ns = process->doubt.since_ns + 1,
							   .start = range->start,
							   .size = range__size(range) });
}

void code__forget_doubted(struct process *process)
{
	if (!process->doubt.since_ns)
		return;
	table__for_each(function, table__own(&process->table)) {
		if (doubt__covers(&process->doubt, function)) {
			table__remove(process->table, function);
			function__free(function);
		}
	}
}

static void close_merge(struct process *process)
{
	vec_for_each(instance, &process->instances)
		(*instance)->walk_complete = false;
	table__put(process->merge.found);
	vec_free(&process->merge.confirmed);
	process->merge = (struct merge){};
}

void code__clear(struct process *process)
{
	close_merge(process);
	doubt__clear(&process->doubt);
	table__put(process->table);
	process->table = table__new();
	process->last_retired_ns = 0;
}

void code__open_merge(struct process *process)
{
	process->merge.found = table__new();
	process->merge.began_ns = now_ns();
	process->merge.barrier_bytes = UINT64_MAX;
}

void code__set_barrier(struct process *process)
{
	process->merge.barrier_bytes = read_shared(process->slot->produced_bytes);
	process->merge.ended_ns = now_ns();
	process->merge.lost = read_shared(process->slot->lost);
	code__check_barrier(process);
}

void code__check_barrier(struct process *process)
{
	if (process->merge.found &&
	    read_shared(process->slot->consumed_bytes) >= process->merge.barrier_bytes)
		code__finish_merge(process);
}

static void judge(struct instance *instance)
{
	struct process *process = instance->process;

	if (!audit__judge(&instance->audit, instance->runtime->name, process->merge.found,
			  process->table))
		return;
	jit_warn(
		&instance->jit,
		"walks keep finding code that no probe has told of, as when a probed function is inlined; it is now walked repeatedly, and short-lived code is missed");
	instance->walk_at_ns = instance->rested_ns;
}

void code__finish_merge(struct process *process)
{
	struct merge *merge = &process->merge;

	if (!merge->found)
		return;
	/* An event that raced with the walk was lost. The repair is going to walk again. */
	if (process->ended || merge->lost > process->seen_lost) {
		close_merge(process);
		return;
	}
	vec_for_each(instance, &process->instances)
		judge(*instance);
	table__for_each(function, merge->found) {
		confirm(process, function->range.start);
		install_found(process, function);
	}
	vec_sort(&merge->confirmed, addresses__compare);
	code__end_doubt(process);
	vec_for_each(instance, &process->instances) {
		if ((*instance)->walk_complete)
			sweep(process, (*instance)->runtime->name, merge->confirmed.items,
			      merge->confirmed.count, merge->began_ns);
	}
	close_merge(process);
}
