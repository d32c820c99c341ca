/* SPDX-License-Identifier: BSD-2-Clause */
/* The self and total weight of each function. All of its tiers and versions count as one. */
#ifndef JITSNOOP_FUNCTIONS_H
#define JITSNOOP_FUNCTIONS_H

#include "reports/profile.h"

struct function_key {
	const char *function, *runtime;
	const char *file; /* these two are set only by line */
	uint64_t line;
};

/* One name that a function has run under, or with no name one line of it. */
struct function_part {
	uint32_t row, line;
	const char *name, *file;
	uint64_t self, total;
};

struct function_row {
	struct function_key key;
	uint64_t self[NR_SIDES];
	uint64_t total[NR_SIDES]; /* a stack counts once, however often it holds the function */
	/* Once the rows are finished: the name and the line that weigh the most. */
	const char *name, *file;
	uint32_t line;
	bool in_kernel;
};

/* All zeros is an empty one. */
struct functions {
	bool by_line; /* the owner sets it */
	ID_TABLE(struct function_row) rows;
	ID_TABLE(struct function_part) parts;
	struct side_totals sides[NR_SIDES];
};

/* The profile's texts must outlast the table, and come from one pool. */
void functions__add(struct functions *functions, const struct profile *profile);
/* Names the rows and sorts them: by self weight, or by how its share has changed. */
void functions__finish(struct functions *functions);
void functions__free(struct functions *functions);

/* In percent. */
static inline double functions__share(const struct functions *functions,
				      const uint64_t weights[NR_SIDES], enum side side)
{
	return 100 * (double)weights[side] / (double)(functions->sides[side].weight ?: 1);
}

/* From the baseline, in percentage points. */
static inline double functions__change(const struct functions *functions,
				       const uint64_t weights[NR_SIDES])
{
	return functions__share(functions, weights, SIDE_CURRENT) -
	       functions__share(functions, weights, SIDE_BASELINE);
}

#endif
