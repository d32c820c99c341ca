/* SPDX-License-Identifier: BSD-2-Clause */
/* Turns the loads, moves and ends of a life into spans. */
#ifndef JITSNOOP_STEPS_H
#define JITSNOOP_STEPS_H

#include "recording/history.h"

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

/* At one instant, what ends does so before anything begins. */
enum step_type {
	STEP_END,
	STEP_RETRACT, /* ends only a process's own names, and not one that this step repeats */
	STEP_MOVE,
	STEP_BEGIN
};

struct step {
	struct span span; /* `from_ns` is the time of the step */
	uint64_t moved_from;
	enum step_type type;
	uint32_t name_checksum; /* of a process's own name */
	size_t order;
};

typedef VEC(struct step) steps_t;

static inline enum name_source span__source(const struct span *span)
{
	return span->kind ? span->kind->source : NAMED_BY_RUNTIME;
}

static inline bool span__is_unnamed(const struct span *span)
{
	return span->kind && span->kind->unnamed;
}

/* A step with an empty range is left out. */
void steps__add(steps_t *steps, struct step step);
/*
 * Adds a process's own names, which come in the order of its files and are stamped with when they
 * had been written. One holds from the life's start, unless something else has been in its place.
 */
void steps__add_own(steps_t *steps, const steps_t *own, const struct past_life *life);
/* With `splits`, what a step covers only in part lives on beside it, as a region does. */
void steps__play(steps_t *steps, spans_t *spans, bool splits);

#endif
