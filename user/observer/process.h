/* SPDX-License-Identifier: BSD-2-Clause */
/* One observed process. Only the worker whose turn it is touches it. */
#ifndef JITSNOOP_PROCESS_H
#define JITSNOOP_PROCESS_H

#include "code/regions.h"
#include "observer/audit.h"
#include "observer/context.h"
#include "observer/stats.h"
#include "target/target.h"

struct module {
	struct jit_module public;
	struct file *file;
	uint64_t code_start;
	uint64_t seen_ns;
	bool bound; /* an incidental one waits until the process has JIT code */
};

/* A private executable mapping that has been found to be of an ELF file. */
struct examined {
	uint64_t start;
	uint64_t end;
	uint64_t inode;
};

typedef VEC(struct examined) examined_t;

enum probes_state {
	PROBES_REFUSED,
	PROBES_WAITING,
	PROBES_LIVE,
	PROBES_COPIED, /* the process runs a copy of the file's text */
};

struct probed_file {
	struct file *file;
	enum probes_state state;
	struct attachment *attachment; /* NULL if the probes are machine-wide, or not live */
	pid_t tid; /* the thread that its links are tied to */
	uint64_t since_ns; /* when they began to be missed */
	uint64_t retry_ns;
	bool is_mapped; /* and not just expected */
	bool warned;
};

/* The functions that a forked child may have changed before its probes were attached. */
struct doubt {
	uint64_t since_ns; /* the fork, or 0 once nothing is in doubt */
	struct ranges ranges;
	bool compared;
};

/* A runtime in a process. */
struct instance {
	struct jit jit;
	const struct jit_runtime *runtime;
	struct process *process;
	bool listed; /* it is there in its own right, or has found code */
	bool failed;
	char *description;
	VEC(const char *) warned;

	uint64_t tick_at_ns;
	uint64_t walk_at_ns;
	uint64_t rested_ns; /* no walk starts earlier */
	uint64_t first_walk_from_ns; /* what the next walk finds is valid from then, unless 0 */
	uint64_t walked_cpu_ns; /* the process's, at the last walk */
	struct audit audit;
	unsigned int walk_retries;
	int walk_error; /* why the reads of the current walk fail */
	bool walk_complete; /* of the walk that is being merged */
};

/* What walks have found, held back until the events that raced with them have been applied. */
struct merge {
	struct table *found; /* NULL unless a merge is open */
	VEC(uint64_t) confirmed; /* starts of functions in the table that are known to be live */
	struct instance *walking;
	uint64_t began_ns;
	uint64_t valid_from_ns;
	uint64_t ended_ns; /* of the walks */
	bool polled; /* no event would have told of what it finds */
	uint64_t barrier_bytes;
	uint64_t lost; /* BPF's count when the walks ended */
	uint64_t held_bytes;
	uint64_t reads;
};

struct process {
	struct context *context;
	struct slot *slot;
	pid_t pid;
	struct process_stats stats;
	void *sink_state[MAX_SINKS];

	uint64_t time_ns; /* of the event being applied, or of the step being taken */
	uint64_t last_event_ns;
	uint32_t tid;
	uint32_t execs; /* how many have been applied */
	uint64_t exec_ns; /* of the last one, or 0 if none was seen */
	uint64_t seen_lost;
	uint64_t skipped; /* events that are yet to be reported as lost */
	uint64_t reach_ns; /* the sinks have all that happened up to then */
	bool begun;
	bool ended;
	bool keeps_descriptors; /* between its turns */
	bool is_jit; /* since its last exec */

	struct target target; /* use process__target() */
	struct table *table;
	struct ranges regions;
	uint64_t names_from_ns; /* its start, exec or last loss: no name is valid earlier */
	uint64_t last_retired_ns;
	struct merge merge;
	struct doubt doubt;
	struct partial_hit *partial_hits;
	size_t partial_bytes;
	const struct jit_hit *hit; /* the one being decoded */

	bool scan_due;
	bool scan_regions; /* the scan must also take in JIT memory that no event has told of */
	uint64_t scan_from_ns; /* of the first event that asked for it */
	uint64_t scanned_ns;
	bool warned_of_file;
	examined_t examined; /* by ascending start */
	unsigned int new_regions;
	native_texts_t texts;
	VEC(struct module *) modules;
	VEC(struct instance *) instances;
	VEC(struct probed_file) probed;
	uint64_t unprobed_since_ns; /* when a thread that had links ended, or 0 */
	enum hazard launch_hazard;
	bool knows_launch;
	files_t expected; /* to probe before the process maps them */
	struct child_probe_files *siblings;
	struct child_probe_files *children;
};

struct process *process__new(struct context *context, struct slot *slot, uint64_t time_ns);
void process__free(struct process *process);
/* Starts a child off as its parent is now. The caller has the turn of both. */
void process__fork(struct process *parent, struct process *child, const struct task_event *event);
void process__apply(struct process *process, const struct event_header *event);
/* Passes over an event that there is no time for, unless it tells of a start or an end. */
void process__skip(struct process *process, const struct event_header *event);
/* Does what is due after a batch of events, and returns when more will be, or NEVER. */
uint64_t process__settle(struct process *process);
/* Does `reach_ns` move on with the clock, for as long as no event comes? */
bool process__is_at_rest(const struct process *process);
/* Has it ended with no event left that will say so? */
bool process__missed_its_end(const struct process *process);
void process__end(struct process *process, bool alive);

/* For sinks and for the observer's own files. */

/* Closed, so that reads fail, once the process has ended or has exec'd ahead of our events. */
const struct target *process__target(struct process *process);
/* Is it still the program that our events say it is? */
bool process__is_current(const struct process *process);
/* Has every event that the process has caused so far been applied? */
bool process__is_caught_up(const struct process *process);
/* Has BPF report what happens to this memory, executable or not. */
void process__watch(struct process *process, uint64_t start, uint64_t size);
void process__report(struct process *process, struct change *change);
/* Voids every name from `time_ns`, and has walks bring back what still exists. */
void process__lose(struct process *process, uint64_t time_ns, uint64_t count);

#endif
