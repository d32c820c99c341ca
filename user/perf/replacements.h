/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The source frames that runtimes have read, as records of the sampler's own file. One kind of
 * record numbers a function. The other comes just before a sample, and lists the calls that take
 * the place of its machine frames. A third tells the samples' cgroup. An export leaves all three
 * out.
 */
#ifndef JITSNOOP_REPLACEMENTS_H
#define JITSNOOP_REPLACEMENTS_H

#include "formats/perf_data.h"
#include "stacks/namer.h"
#include "stacks/sample.h"

struct stored_call {
	uint32_t index; /* of the machine frame */
	uint32_t function; /* from 1. With 0 the machine frame is left out */
	uint32_t line;
};

typedef VEC(struct stored_call) stored_calls_t;

/* All zeros is an empty one. */
struct replacement_writer {
	struct numbered_function *functions;
	uint32_t count;
	size_t bytes;
	bytes_t key;
};

/* Gives a function's number, and writes its record if it is new. No text may be NULL. */
uint32_t replacement_writer__number(struct replacement_writer *writer, FILE *out,
				    const char *runtime, const struct jit_source_frame *call);
void replacement_writer__free(struct replacement_writer *writer);
void stored_calls__write(const stored_calls_t *calls, FILE *out);
void perf_record__write_cgroup(FILE *out, const char *cgroup);

/* Only `namer` needs to be set. */
struct replacement_reader {
	struct namer *namer;
	frames_t functions;
	VEC(struct replacement) next; /* for the sample that follows; the caller empties it */
	const char *cgroup; /* of that sample, or NULL */
};

bool perf_record__is_replacement(const struct perf_record *record);
/* Takes such a record. */
int replacement_reader__add(struct replacement_reader *reader, const struct perf_record *record);
void replacement_reader__free(struct replacement_reader *reader);

#endif
