/* SPDX-License-Identifier: BSD-2-Clause */
/* The folder that a recording goes into. These functions log their errors. */
#ifndef JITSNOOP_FOLDER_H
#define JITSNOOP_FOLDER_H

#include "base/util.h"

/* A copy of the path without trailing slashes, which would make a symlink be followed. */
char *folder__trim(const char *path);
/*
 * Returns the folder's descriptor, locked for as long as it is open. An earlier recording moves to
 * PATH.old, or with `append` stays. Anything else that is there is refused, and left as it is.
 */
int folder__claim(const char *path, bool append);
bool folder__is_being_written(int dir);
/* Moves the current segment's files to a new old/SEQ, and returns that folder's descriptor. */
int folder__retire_segment(int dir);
/* Deletes old segments, oldest first, until they take at most `limit`. Returns what they take. */
uint64_t folder__prune(int dir, uint64_t limit_bytes);

#endif
