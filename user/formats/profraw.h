/* SPDX-License-Identifier: BSD-2-Clause */
/* LLVM's raw profile, made from the sections of one instrumented module. */
#ifndef JITSNOOP_PROFRAW_H
#define JITSNOOP_PROFRAW_H

#include "base/util.h"

#define PROFRAW_MAGIC 0xff6c70726f667281ULL
#define PROFRAW_FIRST_VERSION 8
#define PROFRAW_LAST_VERSION 11

/* The version word has the version in its low half, and these among its flags. */
#define PROFRAW_IR_LEVEL (1ULL << 56)
#define PROFRAW_DEBUG_INFO (1ULL << 59)
#define PROFRAW_BYTE_COUNTERS (1ULL << 60)

/* The ones that a running program changes or relocates come first. */
enum profraw_part {
	PROFRAW_COUNTERS,
	PROFRAW_BITMAP,
	PROFRAW_DATA,
	PROFRAW_VALUE_HEADS,
	PROFRAW_VALUE_NODES,
	PROFRAW_VTABLES,
	PROFRAW_NAMES,
	PROFRAW_VTABLE_NAMES,
	NR_PROFRAW_PARTS,
};

struct profraw_version {
	uint32_t number;
	unsigned int first_llvm; /* the releases that write and read it */
	unsigned int last_llvm;
	size_t record_bytes;
	size_t values_at; /* these two are offsets in a record */
	size_t sites_at;
	size_t nr_value_kinds;
};

/* All zeros for one that the module lacks. */
struct profraw_section {
	uint64_t address;
	uint64_t size;
	uint8_t *bytes;
};

struct profraw {
	uint64_t version_word; /* of a version that is known */
	const uint8_t *build_id;
	size_t build_id_size;
	struct profraw_section sections[NR_PROFRAW_PARTS];
};

/* Where a file that its program has mapped holds what changes. */
struct profraw_places {
	uint64_t counters;
	uint64_t bitmap;
	uint64_t names_address; /* in the process that made the file */
};

typedef int (*profraw_read_fn)(const void *context, uint64_t address, void *buffer, size_t size);

/* NULL for an unknown one. */
const struct profraw_version *profraw__version(uint64_t version_word);
/* Can the version's file hold sections of these sizes? */
bool profraw__fits(const struct profraw *profile);
/*
 * Adds the value profiles to `values`. `read` is for lists outside the sections. -EFAULT if some
 * could not be read, and were left out. After -E2BIG, `values` is of no use.
 */
int profraw__gather_values(const struct profraw *profile, profraw_read_fn read, const void *context,
			   bytes_t *values);
/* Takes earlier counts off a section's. Those that are only a yes or a no stay as they are. */
void profraw__subtract(struct profraw *profile, enum profraw_part part, const uint8_t *earlier);
/* Errors are left in the stream. */
void profraw__write(const struct profraw *profile, const bytes_t *values, FILE *stream);
/* -ENOEXEC unless the file starts with a profile of this module. */
int profraw__locate(const struct profraw *profile, int fd, struct profraw_places *places);

#endif
