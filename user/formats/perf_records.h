/* SPDX-License-Identifier: BSD-2-Clause */
/* The records of a perf.data that an export looks into or adds. */
#ifndef JITSNOOP_PERF_RECORDS_H
#define JITSNOOP_PERF_RECORDS_H

#include "formats/perf_data.h"

#define BUILD_ID_BYTES 20

/* What an event does not sample is 0. The arrays point into the record. */
struct perf_sample {
	const struct perf_event_attr *attr;
	uint64_t ip;
	uint32_t pid;
	uint32_t tid;
	uint64_t time_ns;
	uint64_t period;
	const uint64_t *callchain;
	size_t callchain_length;
	const struct perf_branch_entry *branches;
	size_t nr_branches;
	const uint64_t *registers; /* those in attr->sample_regs_user, by ascending number */
	size_t nr_registers;
	const uint64_t *stack; /* from the user stack pointer up */
	size_t stack_words;
};

struct perf_mapping {
	uint32_t pid;
	uint64_t start;
	uint64_t size;
	uint64_t offset;
	uint64_t time_ns;
	bool shared;
	const char *path;
	const uint8_t *build_id; /* written only; NULL for none */
};

/* Both give -EBADMSG if the record is too short for its fields. */
int perf_record__parse_sample(const struct perf_data *data, const struct perf_record *record,
			      struct perf_sample *sample);
/* For PERF_RECORD_MMAP and PERF_RECORD_MMAP2. */
int perf_record__parse_mapping(const struct perf_data *data, const struct perf_record *record,
			       struct perf_mapping *mapping);
/* Writes an MMAP2 record of executable code. */
void perf_record__write_mapping(const struct perf_data *data, FILE *out,
				const struct perf_mapping *mapping);

#endif
