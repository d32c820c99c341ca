/* SPDX-License-Identifier: BSD-2-Clause */
/* Native code whose mappings the recording has and the perf.data lacks. */
#ifndef JITSNOOP_MISSING_TEXTS_H
#define JITSNOOP_MISSING_TEXTS_H

#include "perf/read_tasks.h"
#include "perf/timebase.h"
#include "recording/resolver.h"

typedef VEC(struct perf_mapping) perf_mappings_t;

/* Adds them to the tasks, and to `added`, whose entries point into the history. */
void missing_texts__add(const struct resolver *resolver, struct tasks *tasks,
			const struct timebase *timebase, uint64_t first_sample_ns,
			perf_mappings_t *added);

#endif
