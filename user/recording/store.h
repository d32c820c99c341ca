/* SPDX-License-Identifier: BSD-2-Clause */
/* A recording's folder while it is written: its segments, its size limit and its first error. */
#ifndef JITSNOOP_STORE_H
#define JITSNOOP_STORE_H

#include "recording/segment.h"

/* Samples need no map, and rewriting a JVM's each second costs more than the sampling. */
#define SAMPLED_MAP_INTERVAL_NS (60 * NS_PER_SEC)

struct record_options {
	const char *path;
	uint64_t interval_ns;
	uint64_t map_interval_ns; /* for maps that are not published, if that is longer */
	uint64_t max_bytes; /* 0 for no limit */
	bool append;
	bool publish_maps;
	bool no_code;
	bool no_lines;
	bool no_unwind;
	bool with_samples;
	bool shares_samples; /* with whoever can reach the folder */
};

struct store {
	struct record_options options;
	int dir;
	int error;
	uint64_t last_life;
	uint64_t live_code_bytes; /* of all processes that have a dump */
	bool warned_of_size;

	pthread_mutex_t lock;
	struct segment *current;
	uint64_t rotations;
	uint64_t old_bytes;
	uint64_t stats_bytes; /* which each segment has besides its own */
};

int store__open(struct store *store, const struct record_options *options);
void store__close(struct store *store);
/* Logs the first error, which ends the recording. Returns `err`, which may be 0. */
int store__check(struct store *store, int err);
/* Gives a reference. */
struct segment *store__current(struct store *store);
/* Like segment__create_samples(), for whoever is to read it. Its errors are checked. */
int store__create_samples(struct store *store, struct segment *segment);
/* Adds lines to the present segment's HEALTH_FILE, which is shared like its samples. */
void store__append_health(struct store *store, const bytes_t *lines);
/* Rotates and deletes segments as the size limit demands. */
void store__enforce_limit(struct store *store);
/* Counts the stats files that have just been written towards that limit. It never rotates. */
void store__count_stats(struct store *store);
/* False if the bytes of a function of that size are to be left out. */
bool store__keeps_code(struct store *store, uint64_t size);
/* Takes out of a function what the options, or the size limit, leave out. */
void store__trim_code(struct store *store, struct jit_code *code);

#endif
