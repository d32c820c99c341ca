/* SPDX-License-Identifier: BSD-2-Clause */
/* The records of a perf.data that an export looks into or adds. */
#ifndef JITSNOOP_PERF_RECORDS_H
#define JITSNOOP_PERF_RECORDS_H

#include "formats/build_id.h"
#include "formats/perf_data.h"

/* The most that the kernel copies of a stack. */
#define MAX_DUMP_BYTES 65528U

#define PERF_KERNEL_PID UINT32_MAX

/* What an event does not sample is 0. The arrays point into the record. */
struct perf_sample {
	const struct perf_event_attr *attr;
	uint16_t misc;
	uint64_t ip;
	uint32_t pid;
	uint32_t tid;
	uint64_t time_ns;
	uint64_t period; /* how much of the event it stands for; at least 1 */
	const uint64_t *callchain;
	size_t callchain_length;
	const struct perf_branch_entry *branches;
	size_t nr_branches;
	const uint64_t *registers; /* those in attr->sample_regs_user, by ascending number */
	size_t nr_registers;
	const uint64_t *stack; /* from the user stack pointer up */
	size_t stack_words;
	size_t stack_room; /* in words: the kernel copies less if the stack ends, or is paged out */
	bool is_64_bit; /* known only if there are registers */
};

struct perf_mapping {
	uint32_t pid;
	uint64_t start;
	uint64_t size;
	uint64_t offset;
	uint64_t time_ns;
	bool shared;
	const char *path;
	const uint8_t *build_id; /* NULL for none; padded to BUILD_ID_BYTES */
	size_t build_id_size;
	uint64_t inode; /* 0 if there is a build id */
	bool executable; /* read only */
};

/* A thread has begun or ended, or has got a new name. */
struct perf_task {
	uint32_t pid, tid;
	uint32_t parent_pid, parent_tid; /* of a fork */
	uint64_t time_ns;
	const char *comm; /* NULL for a fork or an end */
	bool is_exec;
};

struct perf_build_id {
	struct build_id id;
	const char *path;
};

/* These give -EBADMSG if the record is too short for its fields. */
int perf_record__parse_sample(const struct perf_data *data, const struct perf_record *record,
			      struct perf_sample *sample);
/* For PERF_RECORD_MMAP and PERF_RECORD_MMAP2. */
int perf_record__parse_mapping(const struct perf_data *data, const struct perf_record *record,
			       struct perf_mapping *mapping);
/* For PERF_RECORD_FORK, PERF_RECORD_EXIT and PERF_RECORD_COMM. */
int perf_record__parse_task(const struct perf_data *data, const struct perf_record *record,
			    struct perf_task *task);
/* How many records or samples a PERF_RECORD_LOST or a PERF_RECORD_LOST_SAMPLES tells of. */
uint64_t perf_record__lost(const struct perf_record *record);
int perf_record__parse_build_id(const struct perf_record *record, struct perf_build_id *entry);

/* Is this what the kernel calls memory that no file backs? */
bool perf_path__is_anonymous(const char *path);
/* By the kernel's number for it, or 0 if it was not sampled. */
uint64_t perf_sample__register(const struct perf_sample *sample, unsigned int number);
/* Writes a sample that has a call chain: with as much of `chain` as fits, and with no dump. */
void perf_record__write_unwound(FILE *out, const struct perf_record *record,
				const struct perf_sample *sample, const uint64_t *chain,
				size_t length);
/* Copies an MMAP2 record that has been parsed, with a build id in place of what it had. */
void perf_record__write_with_id(FILE *out, const struct perf_record *record,
				const struct build_id *id);
/* Writes a COMM record. */
void perf_record__write_comm(const struct perf_data *data, FILE *out, const struct perf_task *task);
/* Writes an MMAP2 record of executable code. The kernel's has the PID PERF_KERNEL_PID. */
void perf_record__write_mapping(const struct perf_data *data, FILE *out,
				const struct perf_mapping *mapping);

#endif
