/* SPDX-License-Identifier: BSD-2-Clause */
/* Recorded code: what held a range of addresses for a time. */
#ifndef JITSNOOP_SPAN_H
#define JITSNOOP_SPAN_H

#include "base/util.h"

/* Who has named a function. Where two have, the one that is listed first counts. */
enum name_source {
	NAMED_BY_RUNTIME,
	NAMED_BY_JITDUMP,
	NAMED_BY_PERF_MAP,
	NR_NAME_SOURCES
};

/* What many recorded functions have in common. */
struct past_kind {
	char *runtime;
	char *tier;
	bool unnamed;
	enum name_source source;
};

/* A function or a region, from `from_ns` up to but not including `to_ns`. */
struct span {
	uint64_t start;
	uint64_t end;
	uint64_t from_ns;
	uint64_t to_ns;
	union {
		uint64_t offset; /* of a function's records in its dump */
		const char *label; /* of a region */
	};
	const struct past_kind *kind; /* of a function; NULL in another producer's dump */
};

typedef VEC(struct span) spans_t;

/* What held an address at a time. At most one of the two spans is set. */
struct place {
	const struct span *function;
	const struct span *region;
	uint64_t id[2]; /* from a jit_source: the same for one function in each reading of a
			   recording */
};

static inline enum name_source span__source(const struct span *span)
{
	return span->kind ? span->kind->source : NAMED_BY_RUNTIME;
}

static inline bool span__is_unnamed(const struct span *span)
{
	return span->kind && span->kind->unnamed;
}

#endif
