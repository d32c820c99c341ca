/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * One observed process: what all parts of the observer share of it. Only the worker whose turn it
 * is touches it. Sinks may read the fields above the parts' own, and use these functions.
 */
#ifndef JITSNOOP_PROCESS_H
#define JITSNOOP_PROCESS_H

#include "code/regions.h"
#include "observer/context.h"
#include "observer/rounds.h"
#include "observer/stats.h"
#include "target/target.h"

/* A request to read the process's mappings. Any part may make one, and scan.c serves it. */
struct scan_request {
	bool is_due;
	bool takes_regions; /* also take in the JIT memory that no event has told of */
	uint64_t from_ns; /* of the first event that asked for it */
	unsigned int new_regions; /* how many the program has made */
};

struct process {
	struct context *context;
	pid_t pid;
	struct process_stats stats;
	void *sink_state[MAX_SINKS];
	struct table *table;
	struct ranges regions;
	bool is_jit; /* since its last exec */
	uint64_t confirmed_ns; /* its names are not known to hold later. NEVER unless --no-probes */

	/* How far its events have been applied. dispatch.c writes these. */
	uint64_t last_event_ns;
	uint32_t tid; /* of the event being applied, or 0 */
	uint32_t execs;
	uint64_t exec_ns; /* of the last one, or 0 if none was seen */
	bool is_forked; /* in scope, with no exec since */
	uint64_t seen_lost;
	uint64_t names_from_ns; /* its start, exec or last loss: no name is valid earlier */
	bool ended;
	bool keeps_descriptors; /* between its turns */

	/* The parts' own. Each is changed only by the file of its name. */
	struct code *code;
	struct attach *attach;
	VEC(struct module *) modules;
	struct examined *examined; /* modules.c */
	VEC(struct instance *) instances;
	native_texts_t texts;
	struct rounds rounds;
	uint64_t reported_deopts, told_skipped; /* health.c */

	struct slot *slot;
	struct target target; /* use process__target() */
	struct scan_request scan;
};

/* Closed, so that reads fail, once the process has ended or has exec'd ahead of our events. */
const struct target *process__target(struct process *process);
/* Is it still the program that our events say it is? */
bool process__is_current(const struct process *process);
/* Has it ended, or begun an exec that its events have yet to tell of? This asks /proc. */
bool process__is_leaving(struct process *process);
/* Has every event that the process has caused so far been applied? */
bool process__is_caught_up(const struct process *process);

/* What BPF knows of it at this moment, which may be ahead of its events. */
bool process__has_exited(const struct process *process);
uint32_t process__latest_execs(const struct process *process);
/* On CLOCK_BOOTTIME, or 0 if it began before we did. */
uint64_t process__start_boottime_ns(const struct process *process);
/* The number by which BPF programs know it. */
uint32_t process__slot_index(const struct process *process);

/* A sample at that address waits for the names to be confirmed. That may bring the round forward.
 */
void process__await_round(struct process *process, uint64_t address);

/* Has BPF report what happens to this memory, executable or not. */
void process__watch(struct process *process, uint64_t start, uint64_t size);
/* Tells the sinks of a change at that time. */
void process__report(struct process *process, uint64_t time_ns, struct change change);
void process__request_scan(struct process *process, uint64_t time_ns);

#endif
