/* SPDX-License-Identifier: BSD-2-Clause */
/* What a perf.data says of its processes: which file each had where, and the threads' names. */
#ifndef JITSNOOP_TASKS_H
#define JITSNOOP_TASKS_H

#include "stacks/natives.h"

/* How far back a chain of forks is followed. */
#define MAX_GENERATIONS 256

/* Something that happened to a process, or to a thread. Times are on the perf.data's clock. */
struct task_change {
	uint32_t id;
	enum {
		TASK_FORK,
		TASK_EXEC,
		TASK_MAP,
		TASK_COMM
	} type;
	uint64_t time_ns;
	size_t order;
	union {
		uint32_t parent;
		char *comm;
		struct {
			uint64_t start, end, offset;
			struct native *native; /* NULL for anonymous memory */
		};
	};
};

typedef VEC(struct task_change) task_changes_t;

/* Both lists are sorted by id, then by time. */
struct tasks {
	struct natives *natives;
	const struct perf_data *data;
	task_changes_t processes;
	task_changes_t threads;
	uint64_t first_sample_ns;
};

/* Makes a pass over the file, since its records are not in order of time. */
int tasks__read(struct tasks *tasks, struct perf_data *data, struct natives *natives);
void tasks__add_mappings(struct tasks *tasks, const struct perf_mapping *mappings, size_t count);
/* The TASK_MAP of the file that a process had at an address, or NULL. */
const struct task_change *tasks__mapping(const struct tasks *tasks, uint32_t pid, uint64_t time_ns,
					 uint64_t address);
/* The TASK_FORK that made a process, unless it had called exec by that time. Else NULL. */
const struct task_change *tasks__fork(const struct tasks *tasks, uint32_t pid, uint64_t time_ns);
/* When the child of that fork called exec, or its PID was used again. Else NEVER. */
uint64_t tasks__end_of_fork(const struct tasks *tasks, const struct task_change *fork);
/* Clean text, or NULL if the thread's name is not known. */
const char *tasks__comm(const struct tasks *tasks, uint32_t tid, uint64_t time_ns);
void tasks__free(struct tasks *tasks);

#endif
