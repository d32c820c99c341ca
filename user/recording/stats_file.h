/* SPDX-License-Identifier: BSD-2-Clause */
/* Snapshots of jitsnoop's own counters. */
#ifndef JITSNOOP_STATS_FILE_H
#define JITSNOOP_STATS_FILE_H

#include "observer/scheduler.h"

int stats_file__write(int dir, const struct stats *stats);

#endif
