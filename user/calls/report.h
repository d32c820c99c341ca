/* SPDX-License-Identifier: BSD-2-Clause */
/* The counts and times, as a table or as JSON. */
#ifndef JITSNOOP_CALLS_REPORT_H
#define JITSNOOP_CALLS_REPORT_H

#include "base/util.h"
#include "call_counts.h"

struct row {
	pid_t pid;
	char *name;
	bool jit;
	bool partial; /* it could be called at a time when it was not probed */
	struct call_totals totals;
	uint64_t median_ns;
	uint64_t p99_ns;
};

typedef VEC(struct row) rows_t;

/* Makes one row of all the versions of a JIT function. */
void rows__merge(rows_t *rows);
/* Sorts them, heaviest first, and gives their lines in new memory. */
char *rows__format(rows_t *rows, bool json);
void rows__free(rows_t *rows);

#endif
