/* SPDX-License-Identifier: BSD-2-Clause */
/* Snapshots of jitsnoop's own counters. */
#ifndef JITSNOOP_STATS_FILE_H
#define JITSNOOP_STATS_FILE_H

#include "observer/scheduler.h"

/* Writes stats.json and stats.prom. If nothing has changed since `written`, it only touches them.
 */
int stats_file__update(int dir, const struct stats *stats, const struct stats *written);
/* Writes the latter where other users, such as node_exporter's, can read it. */
int stats_file__publish(const char *path, const struct stats *stats);

#endif
