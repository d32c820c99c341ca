/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Gives each forked child that was not observed a life with its parent's regions and no functions,
 * so that labels cover the names. At a fork perf copies the parent's mappings to the child, ours
 * included, and the child may since have put other code there.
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
