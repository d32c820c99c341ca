/* SPDX-License-Identifier: BSD-2-Clause */
/* Writes a perf.data from nothing: one software event, and samples with finished call chains. */
#ifndef JITSNOOP_NEW_DATA_H
#define JITSNOOP_NEW_DATA_H

#include "formats/perf_records.h"

struct new_sample {
	uint16_t misc;
	uint64_t address;
	uint32_t pid, tid;
	uint64_t time_ns;
	uint64_t period;
	const uint64_t *chain; /* with perf's marks of context */
	size_t length;
};

/* Gives the data its one event. A `period_ns` of 0 is for waits. */
void new_data__init(struct perf_data *data, uint64_t period_ns, bool with_chains);
/* Errors are left in the stream. Until it is finished, the file reads as one that was cut. */
void new_data__begin(const struct perf_data *data, FILE *out);
void new_data__add_sample(const struct perf_data *data, FILE *out, const struct new_sample *sample);
int new_data__finish(const struct perf_data *data, FILE *out);

#endif
