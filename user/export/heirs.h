/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * At a fork, perf copies the parent's mappings to the child, ours included. A child that was not
 * observed may since have put other code there. Such an heir is given a life with its parent's
 * regions and no functions, so that their labels cover the names.
 */
#ifndef JITSNOOP_HEIRS_H
#define JITSNOOP_HEIRS_H

#include "export/resolver.h"
#include "export/tasks.h"
#include "export/timebase.h"

/* Adds their lives to the history, and to the resolver that was made from it. */
void heirs__add(struct history *history, struct resolver *resolver, const struct tasks *tasks,
		const struct timebase *timebase);

#endif
