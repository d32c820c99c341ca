/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What is recorded of one process from a start or an exec to the next end, within one segment:
 * its timeline lines and its dump. Nothing is written for a life that has no JIT code.
 */
#ifndef JITSNOOP_LIFE_H
#define JITSNOOP_LIFE_H

#include "formats/jitdump.h"
#include "observer/process.h"
#include "recording/store.h"

struct life {
	struct store *store;
	struct process *process;
	struct segment *segment; /* NULL until the life is opened */
	uint64_t id;
	uint64_t start_ns;
	pid_t parent;
	bytes_t lines; /* for the timeline */

	/* The file that every function's `stored_at` refers to: an ancestor's until `owns_dump`. */
	struct dump_id dump_id;
	int dump; /* or -1 while it is not kept open */
	bool owns_dump;
	struct segment *ancestor_segment;
	uint64_t ancestor;
	uint64_t inherited_ns;
	struct jitdump *reader;
	bytes_t records; /* that follow `dump_bytes` */
	uint64_t dump_bytes;
	uint32_t last_index;
	uint64_t counted_code_bytes;
};

void life__begin(struct life *life, struct store *store, struct process *process, uint64_t time_ns);
/* The child refers to the parent's dump, all of whose functions must have been stored. */
void life__inherit(struct life *child, struct life *parent);
/* Puts the life in the timeline, with the process's regions as they are. */
void life__open(struct life *life);
/* Makes sure that the dump is the life's own, and holds all of the process's code. */
void life__own_dump(struct life *life);
/* Gives a line for the caller to complete and hand to timeline__add(). */
json_object *life__line(const struct life *life, const char *event, uint64_t time_ns);
void life__add_range(struct life *life, const char *event, uint64_t time_ns, uint64_t start,
		     uint64_t size, const char *label);
void life__add_text(struct life *life, const struct native_text *text, uint64_t time_ns);
/* `detail` gives the bytes, lines and unwind data. */
void life__store(struct life *life, struct function *function, const struct jit_code *detail,
		 uint32_t tid);
/* Reads a stored function back, up to the next call on the life. All zeros if that fails. */
void life__read(struct life *life, const struct function *function, struct jitdump_load *load);
/* Stores a function again at a new address, with `bytes` unless they are NULL. */
void life__store_moved(struct life *life, struct function *function, uint64_t start,
		       uint64_t time_ns, const void *bytes);
void life__flush(struct life *life);
/* If the store has rotated, ends the life and goes on in the new segment with all live code. */
bool life__follow_rotation(struct life *life, uint64_t time_ns);
void life__end(struct life *life, uint64_t time_ns, const char *reason);

#endif
