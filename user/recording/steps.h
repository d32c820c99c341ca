/* SPDX-License-Identifier: BSD-2-Clause */
/* Turns the loads, moves and ends of a life into spans. */
#ifndef JITSNOOP_STEPS_H
#define JITSNOOP_STEPS_H

#include "recording/history.h"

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
