/* SPDX-License-Identifier: BSD-2-Clause */
/* A flat list of functions, from a recording, a jitdump or a running process. Errors are logged. */
#ifndef JITSNOOP_LISTING_H
#define JITSNOOP_LISTING_H

#include <sys/types.h>

#include "runtimes/registry.h"

/* The strings are clean text. */
struct listed {
	pid_t pid;
	uint32_t line;
	uint64_t start;
	uint64_t end;
	uint64_t time_ns;
	char *name;
	char *runtime;
	char *tier; /* or NULL */
	char *file; /* or NULL */
	bool overlapped; /* by a later function */
};

typedef VEC(struct listed) listing_t;

/* With `at_ns` as NEVER, every function that there has been. */
int listing__read(listing_t *listing, const char *path, uint64_t at_ns);
int listing__walk(listing_t *listing, pid_t pid, const runtimes_t *runtimes);
/* Sorts by PID and address, drops repeats, and sets `overlapped`. */
void listing__tidy(listing_t *listing);
void listing__free(listing_t *listing);

#endif
