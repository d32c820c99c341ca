/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * At a fork, perf copies the parent's mappings to the child, ours included. A child that was not
 * observed may since have put other code there. Such an heir is given a life with its parent's
 * regions and no functions, so that their labels cover the names.
 */
#ifndef JITSNOOP_UNOBSERVED_CHILDREN_H
#define JITSNOOP_UNOBSERVED_CHILDREN_H

#include "perf/timebase.h"
#include "recording/resolver.h"
#include "stacks/tasks.h"

/* Adds their lives to the history, and to the resolver that was made from it. */
void unobserved_children__add(struct history *history, struct resolver *resolver,
			      const struct tasks *tasks, const struct timebase *timebase);

#endif
