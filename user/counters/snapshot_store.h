/* SPDX-License-Identifier: BSD-2-Clause */
/* The counter files in DIR, their history and their index. Any thread may call these functions. */
#ifndef JITSNOOP_SNAPSHOT_STORE_H
#define JITSNOOP_SNAPSHOT_STORE_H

#include "base/json.h"
#include "counters/snapshot.h"

/* One file and the snapshots that replace each other in it. The caller holds its lock. */
struct series {
	pthread_mutex_t lock;
	char *name; /* BUILDID/PID-START */
	struct baseline baseline;
	uint64_t written;

	struct shared_file shared;
	bool is_shared; /* the store owns it */
};

struct snapshot_store;

/* `dir` is claimed already. It logs its errors. */
int snapshot_store__new(int dir, const char *path, uint64_t keep, struct snapshot_store **result);
void snapshot_store__free(struct snapshot_store *store);
/* The first failure to write, which has been logged. */
int snapshot_store__error(struct snapshot_store *store);

struct series *series__new(const char *name);
/* Leaves one that is shared. */
void series__free(struct series *series);
/*
 * Processes that count into one file get one series, or a merge would count it for each of them.
 * Takes over `own`, and returns the series to use.
 */
struct series *snapshot_store__share(struct snapshot_store *store, struct series *own,
				     const struct shared_file *file);

bool snapshot_store__has(struct snapshot_store *store, const struct series *series);
/* Returns the snapshot's errors. Those of the disk are for snapshot_store__error(). */
int snapshot_store__write(struct snapshot_store *store, struct series *series,
			  struct snapshot *snapshot, const struct target *target);
/* Adds a line about the series's file to the index. */
void snapshot_store__note(struct snapshot_store *store, const struct series *series,
			  json_object *line);
/* Says what was written, and how to merge it. False, and silent, if that is nothing. */
bool snapshot_store__summarize(struct snapshot_store *store);

#endif
