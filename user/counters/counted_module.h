/* SPDX-License-Identifier: BSD-2-Clause */
/* One instrumented module of one process, from when it is mapped to its last snapshot. */
#ifndef JITSNOOP_COUNTED_MODULE_H
#define JITSNOOP_COUNTED_MODULE_H

#include "counters/snapshot_store.h"
#include "observer/process.h"

/* By then a new module is usually initialized, and most children have gone. */
#define FIRST_SNAPSHOT_NS (100 * NS_PER_MS)

/* What all modules share. */
struct counting {
	struct tracker *tracker;
	struct snapshot_store *store;
	uint64_t nr_warnings;
	uint64_t nr_inherited; /* files that hold a parent's counts too */
};

struct counted_module {
	struct counting *counting;
	struct process *process;
	struct program *program; /* NULL until it has begun, and after its end */
	struct page_key key;
	struct snapshot snapshot;
	struct series *series;
	bool needs_baseline; /* the next reading becomes it */
	bool inherited; /* it started with its parent's counts, and they are not left out */
	bool took_fork_copy;
	bool settled; /* it has been read since its runtime started */
	unsigned int readings;
	bool warned;
	uint64_t ended_ns; /* or 0 */
};

enum writing {
	WRITE_NOTHING, /* the reading only makes pages resident, for BPF, and is a fallback */
	WRITE_IF_CHANGED,
	WRITE_ALWAYS,
};

/* Set the first four fields before. `name` is its series's, or NULL if it is to have no file. */
void counted_module__begin(struct counted_module *module, uint64_t code_start, const char *name);
bool counted_module__is_unmapped(const struct counted_module *module);
/* How long to wait before another reading of a module that is still starting, or NEVER. */
uint64_t counted_module__retry_after_ns(const struct counted_module *module);
void counted_module__snapshot(struct counted_module *module, enum writing writing);
/* `alive` if the module is still there, and only the observing ends. */
void counted_module__end(struct counted_module *module, bool alive);

/* Only the first few are shown. */
void counting__warn(struct counting *counting, const struct process *process, const char *text);
void counting__summarize(const struct counting *counting);

#endif
