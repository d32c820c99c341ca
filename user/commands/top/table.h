/* SPDX-License-Identifier: BSD-2-Clause */
/* The rows of `top`: the observer's counters turned into rates, sorted and laid out. */
#ifndef JITSNOOP_TOP_TABLE_H
#define JITSNOOP_TOP_TABLE_H

#include "observer/observer.h"

enum top_column {
	TOP_PID,
	TOP_FUNCTIONS,
	TOP_BYTES,
	TOP_COMPILES,
	TOP_FLIPS,
	TOP_LOST,
	TOP_DEOPTS, /* these two are shown only if some process has them */
	TOP_CACHE,
	TOP_RUNTIME,
	TOP_COMMAND,
	NR_TOP_COLUMNS
};

struct top_row {
	struct process_stats stats;
	double compiles_per_second;
	double flips_per_second;
	double deopts_per_second;
};

struct top_table {
	enum top_column sort_by;
	bool reversed;
	bool has_health;
	VEC(struct top_row) rows;
	struct stats stats; /* its processes are in order of PID */
	uint64_t time_ns;
	uint64_t first_ns;
};

/* The column that --sort calls so, or -ENOENT. */
int top_table__find_column(const char *name);
/* Sorts by the next column that is shown, to the right or with -1 to the left. */
void top_table__move_sort(struct top_table *table, int step);
/* Rates are since the previous update. A process that has ended is shown one last time. */
void top_table__update(struct top_table *table, struct observer *observer);
/* Adds the totals, the headings and the sorted rows, without newlines. */
void top_table__format(struct top_table *table, strings_t *lines);
void top_table__free(struct top_table *table);

#endif
