/* SPDX-License-Identifier: BSD-2-Clause */
/* perf-PID.map: in the recording, and in /tmp for `perf top` and bpftrace. */
#ifndef JITSNOOP_PERF_MAP_H
#define JITSNOOP_PERF_MAP_H

#include <sys/stat.h>

#include "code/table.h"

/* Takes a line without its end, which `code` then points into. False if it is not an entry. */
bool perf_map__parse(const char *line, struct jit_code *code);
/* Did jitsnoop publish this file, with no runtime writing to it since? */
bool perf_map__is_ours(const struct stat *st);
void perf_map__print(FILE *stream, uint64_t start, uint64_t size, const char *name);
/* Returns the file's size. */
int64_t perf_map__write(int dir, pid_t pid, const struct table *table);
/*
 * The map is given to the target's user: a runtime that cannot open it for itself later may abort.
 * -EEXIST if something that jitsnoop did not write has the name.
 */
int perf_map__publish(pid_t pid, uid_t uid, gid_t gid, const struct table *table);
void perf_map__withdraw(pid_t pid);

#endif
