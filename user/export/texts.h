/* SPDX-License-Identifier: BSD-2-Clause */
/* Native code whose mappings the recording has and the perf.data lacks. */
#ifndef JITSNOOP_EXPORT_TEXTS_H
#define JITSNOOP_EXPORT_TEXTS_H

#include "export/resolver.h"
#include "export/tasks.h"
#include "export/timebase.h"

typedef VEC(struct perf_mapping) perf_mappings_t;

/* Adds them to the tasks, and to `added`, whose entries point into the history. */
void texts__add_missing(const struct resolver *resolver, struct tasks *tasks,
			const struct timebase *timebase, perf_mappings_t *added);

#endif
