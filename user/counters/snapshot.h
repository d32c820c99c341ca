/* SPDX-License-Identifier: BSD-2-Clause */
/* The latest that is known of one module's counters in one process. */
#ifndef JITSNOOP_COUNTERS_SNAPSHOT_H
#define JITSNOOP_COUNTERS_SNAPSHOT_H

#include "counters/tracker.h"
#include "target/target.h"

/* The file that a program in continuous mode counts into. Several processes may share one. */
struct shared_file {
	uint64_t dev;
	uint64_t ino;
	uint64_t birth_ns;
	struct profraw_places places;
};

/* The counts to leave out. Either may be NULL. */
struct baseline {
	uint8_t *counters;
	uint8_t *value_nodes;
};

struct snapshot {
	const struct program *program;
	struct profraw profile; /* the copied parts get bytes with the first reading */
	bool changed; /* since the caller last cleared this */
	bool read_live;
	bytes_t heap_values; /* the last value profiles, if they reach outside the sections */
	bool values_are_old; /* the last write had to use those */
	int shared_fd; /* -1 unless it is in continuous mode */
	struct shared_file shared;
};

void snapshot__init(struct snapshot *snapshot, const struct program *program, uint64_t bias);
void snapshot__free(struct snapshot *snapshot);
/* -EAGAIN if the module is not in place, or no longer. On an error the snapshot stays as it was. */
int snapshot__read_live(struct snapshot *snapshot, const struct target *target);
/* For continuous mode, after either kind of reading. It needs no live process. */
int snapshot__read_shared(struct snapshot *snapshot);
/* Takes in what BPF has copied. Returns how many bytes of counters that lacks, or an error. */
int64_t snapshot__take_copy(struct snapshot *snapshot, struct tracker *tracker,
			    struct page_key key);
/* Are the counters as the program starts with them? */
bool snapshot__is_blank(const struct snapshot *snapshot);
/* `target` is for value profiles on the heap, and may be closed. */
int snapshot__write(struct snapshot *snapshot, const struct baseline *baseline,
		    const struct target *target, FILE *stream);

void baseline__set(struct baseline *baseline, const struct snapshot *snapshot);
void baseline__free(struct baseline *baseline);

#endif
