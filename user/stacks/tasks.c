// SPDX-License-Identifier: BSD-2-Clause
#include "stacks/tasks.h"

#include "base/search.h"
#include "base/text.h"

#define MAX_COMM_BYTES 64
/* A JIT that flips its pages makes millions of records, all but a few of them repeats. */
#define RECENT_CHANGES 64

static struct task_change *add_change(task_changes_t *changes, uint32_t id, int type,
				      uint64_t time_ns)
{
	struct task_change *change = vec_add(changes);

	*change = (struct task_change){ id, type, time_ns, changes->count };
	return change;
}

static bool overlaps(const struct task_change *change, uint64_t start, uint64_t end)
{
	return change->type == TASK_MAP && change->start < end && start < change->end;
}

static bool repeats(const task_changes_t *changes, const struct perf_mapping *mapping)
{
	uint64_t end = mapping->start + mapping->size;

	for (size_t i = changes->count; i-- && changes->count - i < RECENT_CHANGES;) {
		const struct task_change *change = &changes->items[i];

		if (change->id != mapping->pid)
			continue;
		if (change->type != TASK_MAP || change->native)
			return false;
		if (change->start <= mapping->start && end <= change->end &&
		    change->time_ns <= mapping->time_ns)
			return true;
	}
	return false;
}

static void add_mapping(struct tasks *tasks, const struct perf_mapping *mapping)
{
	struct native *native = natives__add(tasks->natives, mapping);
	struct task_change *change;

	if (!native && repeats(&tasks->processes, mapping))
		return;
	change = add_change(&tasks->processes, mapping->pid, TASK_MAP, mapping->time_ns);
	change->start = mapping->start;
	change->end = mapping->start + mapping->size;
	change->offset = mapping->offset;
	change->native = native;
}

static int read_mapping(struct tasks *tasks, const struct perf_record *record)
{
	struct perf_mapping mapping;

	if (perf_record__parse_mapping(tasks->data, record, &mapping))
		return -EBADMSG;
	if (mapping.executable)
		add_mapping(tasks, &mapping);
	return 0;
}

static int note_first_sample(struct tasks *tasks, const struct perf_record *record)
{
	struct perf_sample sample;

	if (tasks->first_sample_ns)
		return 0;
	if (perf_record__parse_sample(tasks->data, record, &sample))
		return -EBADMSG;
	tasks->first_sample_ns = sample.time_ns;
	return 0;
}

/* perf makes up a fork, at time 0, for each task that it finds. Its own mappings follow. */
static int read_task(struct tasks *tasks, const struct perf_record *record)
{
	struct perf_task task;

	if (perf_record__parse_task(tasks->data, record, &task))
		return -EBADMSG;
	if (task.comm)
		add_change(&tasks->threads, task.tid, TASK_COMM, task.time_ns)->comm =
			text__clean(task.comm, MAX_COMM_BYTES);
	if (task.is_exec)
		add_change(&tasks->processes, task.pid, TASK_EXEC, task.time_ns);
	if (task.comm || !task.time_ns)
		return 0;
	add_change(&tasks->threads, task.tid, TASK_FORK, task.time_ns)->parent = task.parent_tid;
	if (task.pid != task.parent_pid)
		add_change(&tasks->processes, task.pid, TASK_FORK, task.time_ns)->parent =
			task.parent_pid;
	return 0;
}

static int read_record(void *context, const struct perf_record *record)
{
	struct tasks *tasks = context;

	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		return read_mapping(tasks, record);
	case PERF_RECORD_FORK:
	case PERF_RECORD_COMM:
		return read_task(tasks, record);
	case PERF_RECORD_SAMPLE:
		return note_first_sample(tasks, record);
	case PERF_RECORD_HEADER_BUILD_ID:
		return natives__list(tasks->natives, record);
	default:
		return 0;
	}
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

int tasks__read(struct tasks *tasks, struct perf_data *data, struct natives *natives)
{
	int err;

	*tasks = (struct tasks){ natives, data };
	err = perf_data__each_build_id(data, natives__list, natives);
	err = err ?: perf_data__each_record(data, read_record, tasks);
	vec_sort(&tasks->processes, compare_changes);
	vec_sort(&tasks->threads, compare_changes);
	drop_idle_mappings(&tasks->processes);
	return err;
}

void tasks__add_mappings(struct tasks *tasks, const struct perf_mapping *mappings, size_t count)
{
	for (size_t i = 0; i < count; i++)
		add_mapping(tasks, &mappings[i]);
	if (count)
		vec_sort(&tasks->processes, compare_changes);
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
