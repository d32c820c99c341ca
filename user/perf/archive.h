/* SPDX-License-Identifier: BSD-2-Clause */
/* Keeps the files that an exported perf.data refers to. These functions log their errors. */
#ifndef JITSNOOP_ARCHIVE_H
#define JITSNOOP_ARCHIVE_H

#include "perf/companion.h"
#include "stacks/natives.h"

/* Copies into perf's cache the sampled binaries that it would not find by their paths. */
void archive__keep_strays(const struct natives *natives);
/* Writes a tar file of a build-id cache, with the perf.data that `fd` holds at its top. */
int archive__write(const char *path, int fd, const struct companion *companion,
		   struct natives *natives);

#endif
