/* SPDX-License-Identifier: BSD-2-Clause */
/* Fills the table of tasks from a perf.data. */
#ifndef JITSNOOP_READ_TASKS_H
#define JITSNOOP_READ_TASKS_H

#include "formats/perf_records.h"
#include "stacks/tasks.h"

/* Makes a pass over the file, since its records are not in order of time. Gives its errors. */
int tasks__read_perf_data(struct tasks *tasks, struct perf_data *data, uint64_t *first_sample_ns);
/* Takes in one record, of whatever type. Call tasks__sort() before the next look-up. */
int tasks__read_perf_record(struct tasks *tasks, const struct perf_data *data,
			    const struct perf_record *record);
struct mapping mapping__from_perf(const struct perf_mapping *mapping);

#endif
