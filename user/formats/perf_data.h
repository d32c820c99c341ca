/* SPDX-License-Identifier: BSD-2-Clause */
/* Reads and rewrites perf.data, as a file or a pipe, compressed or not, in constant memory. */
#ifndef JITSNOOP_PERF_DATA_H
#define JITSNOOP_PERF_DATA_H

#include <linux/perf_event.h>

#include "base/util.h"

/* By their bits in the header. */
enum perf_feature {
	FEATURE_BUILD_ID = 2,
	FEATURE_RELEASE = 4,
	FEATURE_ARCH = 6,
	FEATURE_CPUS = 7,
	FEATURE_EVENT_DESC = 12,
	FEATURE_DIR_FORMAT = 24,
	FEATURE_CLOCK_DATA = 29,
};

/* Record types that perf itself adds to the kernel's. */
#define PERF_RECORD_HEADER_ATTR 64
#define PERF_RECORD_HEADER_TRACING_DATA 66
#define PERF_RECORD_HEADER_BUILD_ID 67
#define PERF_RECORD_FINISHED_ROUND 68
#define PERF_RECORD_AUXTRACE 71
#define PERF_RECORD_HEADER_FEATURE 80
#define PERF_RECORD_COMPRESSED 81
#define PERF_RECORD_COMPRESSED2 83

struct perf_section {
	uint64_t offset;
	uint64_t size;
};

struct perf_file_header {
	char magic[8];
	uint64_t size;
	uint64_t attr_size;
	struct perf_section attrs;
	struct perf_section data;
	struct perf_section event_types;
	uint64_t features[4];
};

struct perf_event_id {
	uint64_t id;
	size_t attr;
};

struct perf_data {
	int fd;
	uint64_t file_size;
	bool is_pipe;
	bool is_unfinished; /* its last record may be cut short */
	struct perf_file_header header; /* for the pipe format only `data` is meaningful */
	VEC(struct perf_event_attr) attrs;
	VEC(struct perf_event_id) ids; /* sorted */
	/* The wall clock and the events' clock at one moment, or 0 if perf did not store them. */
	uint64_t wall_ns;
	uint64_t clock_ns;
	struct perf_section build_ids;
	struct perf_section descriptions; /* the events again, with their names */
};

struct perf_record {
	uint32_t type;
	uint16_t misc;
	const uint8_t *bytes; /* from its header on; 8-byte aligned */
	size_t size; /* with the tracing data that follows a record of that type */
};

typedef int (*perf_record_fn)(void *context, const struct perf_record *record);

/*
 * Reads through a seekable descriptor that stays the caller's. Errors here and below: -ENOEXEC if
 * it is not a perf.data, -ENODATA if it is truncated, -EINPROGRESS if perf never finished it,
 * -EBADMSG if it is corrupt, -ENOTSUP for a hardware trace or a folder of per-thread files.
 */
int perf_data__open(struct perf_data *data, int fd);
/* After -EINPROGRESS: has the file read up to its last whole record, with no features. */
int perf_data__recover(struct perf_data *data);
/* After -ENOEXEC: the program that would decompress the file, or NULL if it is not compressed. */
const char *perf_data__decompressor(const struct perf_data *data);
/* After -ENOEXEC: is it the perf.data of a big-endian machine? */
bool perf_data__is_big_endian(const struct perf_data *data);
void perf_data__close(struct perf_data *data);
/* Calls `fn`, until it fails, for each record. Compressed ones come expanded. */
int perf_data__each_record(struct perf_data *data, perf_record_fn fn, void *context);
/* The same for the header's list of binaries, as records of PERF_RECORD_HEADER_BUILD_ID. */
int perf_data__each_build_id(const struct perf_data *data, perf_record_fn fn, void *context);

/* Changes to what a copy says of its events. */
enum perf_attr_edits {
	PERF_CLAIM_MONOTONIC = 1 << 0, /* `perf inject --jit` accepts no other clock */
	PERF_CLAIM_UNWOUND = 1 << 1, /* call chains have taken the place of stack dumps */
};

/*
 * The event of a file that jitsnoop's own sampler has written has this in `config2`. Its samples
 * have call chains that are unwound already, and the stack's end in these bits of their `misc`.
 */
#define PERF_OWN_SAMPLER 0x706f6f6e7374696aULL
#define PERF_MISC_END_SHIFT 4
#define PERF_MISC_END_MASK 0xf

static inline bool perf_attr__is_own(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE && attr->config2 == PERF_OWN_SAMPLER;
}

/* Are its samples waits, whose periods are microseconds? */
static inline bool perf_attr__is_off_cpu(const struct perf_event_attr *attr)
{
	return perf_attr__is_own(attr) && attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES;
}

/* Do the two count the same thing? A hybrid processor has one event for each kind of core. */
bool perf_attr__is_same_event(const struct perf_event_attr *a, const struct perf_event_attr *b);
/* Do the user parts of its call chains come in records of their own, as with `fp,defer`? */
bool perf_attr__defers_chains(const struct perf_event_attr *attr);
/* Do the event's samples have a stack dump, the registers to unwind it and a chain to fill? */
bool perf_attr__has_dumps(const struct perf_event_attr *attr);

/* A copy is made of the head, any records, and the tail. */
int perf_data__write_head(const struct perf_data *data, FILE *out);
void perf_data__write_record(FILE *out, const struct perf_record *record, unsigned int edits);
int perf_data__write_tail(const struct perf_data *data, FILE *out, unsigned int edits);

#endif
