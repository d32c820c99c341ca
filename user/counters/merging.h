/* SPDX-License-Identifier: BSD-2-Clause */
/* Tells the user how to merge the profiles that were written. */
#ifndef JITSNOOP_COUNTERS_MERGING_H
#define JITSNOOP_COUNTERS_MERGING_H

#include "base/util.h"

/* A folder under counters/. */
struct build {
	char *folder;
	uint64_t version_word;
};

typedef VEC(struct build) builds_t;

/* One command for each raw version and kind of instrumentation: llvm-profdata cannot mix them. */
void merging__print_commands(const builds_t *builds, const char *dir);

#endif
