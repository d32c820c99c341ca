/* SPDX-License-Identifier: BSD-2-Clause */
/* Snapshots of jitsnoop's own counters. */
#ifndef JITSNOOP_STATS_FILE_H
#define JITSNOOP_STATS_FILE_H

#include "observer/scheduler.h"

/* Tells whether a path still leads to the file that was written there. */
struct file_mark {
	ino_t inode;
	off_t size;
};

/* What was written last. All zeros is nothing. */
struct stats_file {
	struct stats stats;
	struct file_mark prom, json;
};

/*
 * Both take over `stats`. While no counter changes they only set the files' times, by which a
 * reader such as node_exporter tells that the recorder is alive.
 */
int stats_file__update(struct stats_file *file, int dir, struct stats stats, bool is_shared);
/* Only the Prometheus form, and where other users can read it. */
int stats_file__publish(struct stats_file *file, const char *path, struct stats stats);
void stats_file__free(struct stats_file *file);

#endif
