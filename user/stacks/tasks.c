// SPDX-License-Identifier: BSD-2-Clause
#include "stacks/tasks.h"

#include "base/search.h"
#include "base/text.h"

#define MAX_COMM_BYTES 64
/* A JIT that flips its pages makes millions of records, all but a few of them repeats. */
#define RECENT_CHANGES 64
/* In a process with more, each mapping is checked for a later one that hides it. */
#define MANY_MAPPINGS 1024

static struct task_change *add_change(struct tasks *tasks, task_changes_t *changes, uint32_t id,
				      int type, uint64_t time_ns)
{
	struct task_change *change = vec_add(changes);

	*change = (struct task_change){ id, type, time_ns, ++tasks->last_order };
	return change;
}

static bool overlaps(const struct task_change *change, uint64_t start, uint64_t end)
{
	return change->type == TASK_MAP && change->start < end && start < change->end;
}

static bool repeats(const task_changes_t *changes, const struct mapping *mapping)
{
	for (size_t i = changes->count; i-- && changes->count - i < RECENT_CHANGES;) {
		const struct task_change *change = &changes->items[i];

		if (change->id != mapping->pid)
			continue;
		if (change->type != TASK_MAP || change->native)
			return false;
		if (change->start <= mapping->start && mapping->end <= change->end &&
		    change->time_ns <= mapping->time_ns)
			return true;
	}
	return false;
}

void tasks__add_mapping(struct tasks *tasks, const struct mapping *mapping)
{
	struct native *native = natives__add(tasks->natives, mapping);
	struct task_change *change;

	if (!native && repeats(&tasks->processes, mapping))
		return;
	change = add_change(tasks, &tasks->processes, mapping->pid, TASK_MAP, mapping->time_ns);
	change->start = mapping->start;
	change->end = mapping->end;
	change->offset = mapping->offset;
	change->native = native;
}

void tasks__add_thread(struct tasks *tasks, uint32_t tid, uint32_t parent_tid, uint64_t time_ns)
{
	add_change(tasks, &tasks->threads, tid, TASK_FORK, time_ns)->parent = parent_tid;
}

void tasks__add_process(struct tasks *tasks, uint32_t pid, uint32_t parent_pid, uint64_t time_ns)
{
	add_change(tasks, &tasks->processes, pid, TASK_FORK, time_ns)->parent = parent_pid;
}

void tasks__add_exec(struct tasks *tasks, uint32_t pid, uint64_t time_ns)
{
	add_change(tasks, &tasks->processes, pid, TASK_EXEC, time_ns);
}

void tasks__add_comm(struct tasks *tasks, uint32_t tid, const char *comm, uint64_t time_ns)
{
	add_change(tasks, &tasks->threads, tid, TASK_COMM, time_ns)->comm =
		text__clean(comm, MAX_COMM_BYTES);
}

static int compare_changes(const void *first, const void *second)
{
	const struct task_change *a = first, *b = second;
	int order = COMPARE(a->id, b->id) ?: COMPARE(a->time_ns, b->time_ns);

	return order ?: COMPARE(a->order, b->order);
}

/* How many changes come no later than that time of that task. */
static size_t count_until(const task_changes_t *changes, uint32_t id, uint64_t time_ns)
{
	const struct task_change key = { .id = id, .time_ns = time_ns, .order = SIZE_MAX };

	return vec_count_leading(change, changes, compare_changes(change, &key) < 0);
}

/* Goes back in time, and at a fork on to the parent, for a name or for a mapping in the range. */
static const struct task_change *find_latest(const task_changes_t *changes, uint32_t id,
					     uint64_t time_ns, uint64_t start, uint64_t end)
{
	size_t at = count_until(changes, id, time_ns), generations = 0;

	while (at-- && changes->items[at].id == id && changes->items[at].type != TASK_EXEC) {
		const struct task_change *change = &changes->items[at];

		if (change->type == TASK_COMM || overlaps(change, start, end))
			return change;
		if (change->type != TASK_FORK)
			continue;
		if (++generations == MAX_GENERATIONS)
			break;
		id = change->parent;
		at = count_until(changes, id, change->time_ns);
	}
	return NULL;
}

/* Anonymous memory matters only where it took the place of a file, and would slow every search. */
static void drop_idle_mappings(task_changes_t *changes)
{
	task_changes_t files = {};
	size_t kept = 0;

	vec_for_each(change, changes) {
		if (change->type != TASK_MAP || change->native)
			*vec_add(&files) = *change;
	}
	vec_for_each(change, changes) {
		if (change->type != TASK_MAP || change->native ||
		    find_latest(&files, change->id, change->time_ns, change->start, change->end))
			changes->items[kept++] = *change;
	}
	changes->count = kept;
	vec_free(&files);
}

/* Merges the new changes in from the back. They are few, and as a rule belong near the end. */
static void sort_new(task_changes_t *changes, size_t sorted)
{
	size_t left = changes->count - sorted, size = sizeof(*changes->items);
	__cleanup_free struct task_change *fresh =
		left ? xmemdup(changes->items + sorted, left * size) : NULL;

	if (left)
		qsort(fresh, left, size, compare_changes);
	for (size_t at = changes->count; left;) {
		if (sorted && compare_changes(&changes->items[sorted - 1], &fresh[left - 1]) > 0)
			changes->items[--at] = changes->items[--sorted];
		else
			changes->items[--at] = fresh[--left];
	}
}

void tasks__sort(struct tasks *tasks)
{
	sort_new(&tasks->processes, tasks->sorted_processes);
	sort_new(&tasks->threads, tasks->sorted_threads);
	if (tasks->processes.count > tasks->tidy_at) {
		drop_idle_mappings(&tasks->processes);
		tasks->tidy_at = tasks->processes.count + tasks->processes.count / 4;
	}
	tasks->sorted_processes = tasks->processes.count;
	tasks->sorted_threads = tasks->threads.count;
}

static bool is_hidden(const struct task_change *mapping, const struct task_change *end,
		      uint64_t time_ns)
{
	for (const struct task_change *later = mapping + 1; later < end; later++) {
		if (later->type == TASK_MAP && later->time_ns <= time_ns &&
		    later->start <= mapping->start && mapping->end <= later->end)
			return true;
	}
	return false;
}

/* Marks what look-ups between the two times can find, as find_latest() goes. */
static void mark_needed(task_changes_t *changes, uint32_t id, uint64_t from_ns, uint64_t to_ns,
			size_t generations)
{
	size_t end = count_until(changes, id, to_ns);
	bool is_crowded = end > MANY_MAPPINGS && changes->items[end - MANY_MAPPINGS].id == id;

	for (size_t at = end; at-- && changes->items[at].id == id;) {
		struct task_change *change = &changes->items[at];

		if (change->type == TASK_MAP && is_crowded &&
		    is_hidden(change, changes->items + end, from_ns))
			continue;
		if (!take(change->is_needed, true) && change->type == TASK_FORK &&
		    generations < MAX_GENERATIONS)
			mark_needed(changes, change->parent, change->time_ns, change->time_ns,
				    generations + 1);
		if (change->type != TASK_MAP && change->time_ns <= from_ns)
			break;
	}
}

static void forget_changes(task_changes_t *changes, uint64_t before_ns,
			   bool (*is_running)(uint32_t id))
{
	struct task_change *items = changes->items;
	size_t kept = 0;

	for (size_t i = 0; i < changes->count; i++) {
		bool had_ended = items[i].had_ended;

		if (i + 1 < changes->count && items[i + 1].id == items[i].id)
			continue;
		items[i].had_ended = !is_running(items[i].id);
		if (!had_ended || !items[i].had_ended)
			mark_needed(changes, items[i].id, before_ns, NEVER, 0);
	}
	vec_for_each(change, changes) {
		if (take(change->is_needed, false))
			items[kept++] = *change;
		else if (change->type == TASK_COMM)
			free(change->comm);
	}
	changes->count = kept;
}

void tasks__forget(struct tasks *tasks, uint64_t before_ns, bool (*is_running)(uint32_t id))
{
	forget_changes(&tasks->processes, before_ns, is_running);
	forget_changes(&tasks->threads, before_ns, is_running);
	tasks->sorted_processes = tasks->processes.count;
	tasks->sorted_threads = tasks->threads.count;
	tasks->tidy_at = tasks->processes.count + tasks->processes.count / 4;
	vec_for_each(change, &tasks->processes) {
		if (change->type == TASK_MAP && change->native)
			change->native->is_mapped = true;
	}
	natives__forget_unmapped(tasks->natives);
}

uint64_t tasks__birth_ns(const struct tasks *tasks, uint32_t pid, uint64_t time_ns)
{
	const struct task_change *changes = tasks->processes.items;

	for (size_t at = count_until(&tasks->processes, pid, time_ns);
	     at-- && changes[at].id == pid;) {
		if (changes[at].type != TASK_MAP)
			return changes[at].time_ns;
	}
	return 0;
}

const struct task_change *tasks__mapping(const struct tasks *tasks, uint32_t pid, uint64_t time_ns,
					 uint64_t address)
{
	const struct task_change *change =
		find_latest(&tasks->processes, pid, time_ns, address, address + 1);

	return change && change->native ? change : NULL;
}

const struct task_change *tasks__fork(const struct tasks *tasks, uint32_t pid, uint64_t time_ns)
{
	const struct task_change *changes = tasks->processes.items;

	for (size_t at = count_until(&tasks->processes, pid, time_ns);
	     at-- && changes[at].id == pid;) {
		if (changes[at].type != TASK_MAP)
			return changes[at].type == TASK_FORK ? &changes[at] : NULL;
	}
	return NULL;
}

uint64_t tasks__end_of_fork(const struct tasks *tasks, const struct task_change *fork)
{
	const struct task_change *end = tasks->processes.items + tasks->processes.count;

	for (const struct task_change *next = fork + 1; next < end && next->id == fork->id;
	     next++) {
		if (next->type != TASK_MAP)
			return next->time_ns;
	}
	return NEVER;
}

const char *tasks__comm(const struct tasks *tasks, uint32_t tid, uint64_t time_ns)
{
	const struct task_change *change = find_latest(&tasks->threads, tid, time_ns, 0, 0);

	return change ? change->comm : NULL;
}

void tasks__free(struct tasks *tasks)
{
	vec_for_each(change, &tasks->threads) {
		if (change->type == TASK_COMM)
			free(change->comm);
	}
	vec_free(&tasks->processes);
	vec_free(&tasks->threads);
}
