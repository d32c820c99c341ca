/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds the span that held an address at a time. */
#ifndef JITSNOOP_SPAN_INDEX_H
#define JITSNOOP_SPAN_INDEX_H

#include "code/span.h"

struct index_entry {
	uint64_t granule;
	size_t span;
};

struct span_index {
	const spans_t *spans;
	unsigned int shift;
	uint64_t lowest, highest;
	VEC(struct index_entry) entries; /* by granule, then by time */
	VEC(size_t) large; /* spans of too many granules, which are searched one by one */
	const struct span *last_found;
};

/* Granules of 1 << `shift` bytes should be about the size of a span. */
void span_index__build(struct span_index *index, const spans_t *spans, unsigned int shift);
const struct span *span_index__find(struct span_index *index, uint64_t address, uint64_t time_ns);
void span_index__free(struct span_index *index);

#endif
