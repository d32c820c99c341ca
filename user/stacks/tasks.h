/* SPDX-License-Identifier: BSD-2-Clause */
/* The sampled processes over time: which file each had where, and the names of their threads. */
#ifndef JITSNOOP_TASKS_H
#define JITSNOOP_TASKS_H

#include "stacks/natives.h"

/* How far back a chain of forks is followed. */
#define MAX_GENERATIONS 256

/* Something that happened to a process, or to a thread. */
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
	bool is_needed; /* for tasks__forget() */
	bool had_ended; /* its task, when that last ran */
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

/* Only `natives` needs to be set. Both lists are sorted by id, then by time. */
struct tasks {
	struct natives *natives;
	task_changes_t processes;
	task_changes_t threads;
	size_t sorted_processes, sorted_threads; /* the others are new */
	size_t last_order;
	size_t tidy_at; /* the count of `processes` at which useless ones are dropped again */
};

/* These may come in any order of time. Call tasks__sort() before the next look-up. */
void tasks__add_mapping(struct tasks *tasks, const struct mapping *mapping);
void tasks__add_thread(struct tasks *tasks, uint32_t tid, uint32_t parent_tid, uint64_t time_ns);
void tasks__add_process(struct tasks *tasks, uint32_t pid, uint32_t parent_pid, uint64_t time_ns);
void tasks__add_exec(struct tasks *tasks, uint32_t pid, uint64_t time_ns);
void tasks__add_comm(struct tasks *tasks, uint32_t tid, const char *comm, uint64_t time_ns);
void tasks__sort(struct tasks *tasks);
/*
 * Drops what no look-up from that time on can lead to, with its binaries. A task's changes go once
 * it has been found ended in two calls. The table must be sorted.
 */
void tasks__forget(struct tasks *tasks, uint64_t before_ns, bool (*is_running)(uint32_t id));

/* The TASK_MAP of the file that a process had at an address, or NULL. */
const struct task_change *tasks__mapping(const struct tasks *tasks, uint32_t pid, uint64_t time_ns,
					 uint64_t address);
/* The time of the latest fork or exec that began a process, or 0. */
uint64_t tasks__birth_ns(const struct tasks *tasks, uint32_t pid, uint64_t time_ns);
/* The TASK_FORK that made a process, unless it had called exec by that time. Else NULL. */
const struct task_change *tasks__fork(const struct tasks *tasks, uint32_t pid, uint64_t time_ns);
/* When the child of that fork called exec, or its PID was used again. Else NEVER. */
uint64_t tasks__end_of_fork(const struct tasks *tasks, const struct task_change *fork);
/* Clean text, or NULL if the thread's name is not known. */
const char *tasks__comm(const struct tasks *tasks, uint32_t tid, uint64_t time_ns);
void tasks__free(struct tasks *tasks);

#endif
