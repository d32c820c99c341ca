/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What tells whether an object that is read now was in the same place a moment ago. Functions and
 * their bytecode are moved and freed only by a full collection.
 */
#ifndef JITSNOOP_V8_HISTORY_H
#define JITSNOOP_V8_HISTORY_H

#include "base/util.h"

#define V8_KEPT_COLLECTIONS 256
#define V8_KEPT_ISOLATES 64

/* An isolate numbers its scripts in ascending order, so all up to this one had been made by then.
 */
struct v8_script_mark {
	uint32_t id;
	uint64_t time_ns;
};

struct v8_isolate {
	uint64_t heap;
	struct v8_script_mark older, newest;
};

/* All zeros is an empty one. */
struct v8_history {
	uint64_t collections_ns[V8_KEPT_COLLECTIONS]; /* a ring of their ends, of any isolate */
	size_t nr_collections;
	uint64_t blind_until_ns; /* earlier collections may be missing */
	struct v8_isolate isolates[V8_KEPT_ISOLATES];
	size_t nr_isolates;
};

void v8_history__note_collection(struct v8_history *history, uint64_t time_ns);
/* May a full collection have ended between the two times? */
bool v8_history__may_have_collected(const struct v8_history *history, uint64_t from_ns,
				    uint64_t to_ns);
/* Notes a script that exists now. Gives the earliest time at which it is known to have existed. */
uint64_t v8_history__note_script(struct v8_history *history, uint64_t heap, uint32_t id,
				 uint64_t now);

#endif
