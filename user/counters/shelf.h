/* SPDX-License-Identifier: BSD-2-Clause */
/* The counter files in DIR, their history and their index. Any thread may call these functions. */
#ifndef JITSNOOP_COUNTERS_SHELF_H
#define JITSNOOP_COUNTERS_SHELF_H

#include "base/json.h"
#include "counters/snapshot.h"

/* One file and the snapshots that replace each other in it. The caller holds its lock. */
struct series {
	pthread_mutex_t lock;
	char *name; /* BUILDID/PID-START */
	struct baseline baseline;
	uint64_t written;

	struct shared_file shared;
	bool is_shared; /* the shelf owns it */
};

struct shelf;

/* `dir` is claimed already. It logs its errors. */
int shelf__new(int dir, const char *path, uint64_t keep, struct shelf **result);
void shelf__free(struct shelf *shelf);
/* The first failure to write, which has been logged. */
int shelf__error(struct shelf *shelf);

struct series *series__new(const char *name);
/* Leaves one that is shared. */
void series__free(struct series *series);
/*
 * Processes that count into one file get one series, or a merge would count it for each of them.
 * Takes over `own`, and returns the series to use.
 */
struct series *shelf__share(struct shelf *shelf, struct series *own,
			    const struct shared_file *file);

bool shelf__has(struct shelf *shelf, const struct series *series);
/* Returns the snapshot's errors. Those of the disk are for shelf__error(). */
int shelf__write(struct shelf *shelf, struct series *series, struct snapshot *snapshot,
		 const struct target *target);
/* Adds a line about the series's file to the index. */
void shelf__note(struct shelf *shelf, const struct series *series, json_object *line);
/* Says what was written, and how to merge it. False, and silent, if that is nothing. */
bool shelf__summarize(struct shelf *shelf);

#endif
