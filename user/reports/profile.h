/* SPDX-License-Identifier: BSD-2-Clause */
/* The stacks of a run, added up for the reports. */
#ifndef JITSNOOP_REPORTS_PROFILE_H
#define JITSNOOP_REPORTS_PROFILE_H

#include "reports/call_tree.h"
#include "reports/hottest.h"
#include "stacks/sample.h"
#include "stacks/stack.h"

/* All zeros is an empty one that keeps nothing. */
struct profile {
	bool keeps_tree;
	bool keeps_hottest;
	bool with_lines;
	bool is_of_waits;
	struct call_tree tree;
	struct hottest hottest;
};

/* Says that the samples to come are waits, weighted by their microseconds. */
void profile__weigh_waits(struct profile *profile);
void profile__add(struct profile *profile, const struct sample *sample, const struct stack *stack);
void profile__free(struct profile *profile);

#endif
