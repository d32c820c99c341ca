/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * One segment of a recording while it is written: its timeline, and the names of its files. A
 * process goes on writing to a retired segment until its next turn. Any thread may use one.
 */
#ifndef JITSNOOP_SEGMENT_H
#define JITSNOOP_SEGMENT_H

#include <pthread.h>

#include "base/json.h"
#include "code/table.h"

struct segment {
	size_t references;
	uint64_t bytes; /* in all of its files */
	uint64_t carried_bytes; /* those that only repeat what an earlier segment holds */

	pthread_mutex_t lock;
	int dir;
	int timeline;
	uint64_t timeline_bytes;
	int health; /* -1 until there is something to write */
	uint64_t health_bytes;
	unsigned int nr_sample_files;
	bool kind_written[MAX_KINDS];
};

/* The Nth dump of a PID in a segment, under whichever name it has now. */
struct dump_id {
	pid_t pid;
	unsigned int number; /* 0 for none */
};

int segment__create(int dir, struct segment **result);
struct segment *segment__get(struct segment *segment);
void segment__put(struct segment *segment);
/* Moves its files from the recording's folder to old/SEQ. */
int segment__retire(struct segment *segment);
/* A new descriptor of the folder that it now lies in. */
int segment__open_folder(struct segment *segment);

json_object *timeline__event(const char *event, uint64_t time_ns);
/* Adds the object to `lines`, and frees it. */
void timeline__add(bytes_t *lines, json_object *object);
/* Leaves `lines` empty. */
int segment__append(struct segment *segment, bytes_t *lines);
/* Frees the object. */
int segment__append_one(struct segment *segment, json_object *object);
int segment__declare_kind(struct segment *segment, const struct kind *kind);

/* Returns the descriptor of a new jit-PID.dump, after adding `line`, which it frees. */
int segment__create_dump(struct segment *segment, struct dump_id *id, json_object *line);
int segment__open_dump(struct segment *segment, struct dump_id id);
/* Returns the descriptor of its next SAMPLES_FILE, which is locked while that is open. */
int segment__create_samples(struct segment *segment);
/* Adds lines to HEALTH_FILE. Returns 1 if it has had to make that. */
int segment__append_health(struct segment *segment, const bytes_t *lines);
/* Adds whole records to a file of the segment, which it makes if `size_before` is 0. */
int segment__append_to(struct segment *segment, const char *name, const bytes_t *bytes,
		       uint64_t size_before);
/* Renames jit-PID.dump to the first free jit-PID.N.dump, if there is one. */
int segment__rotate_dump(struct segment *segment, pid_t pid);

#endif
