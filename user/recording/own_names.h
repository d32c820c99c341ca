/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Copies into the recording the names that a process gives in a perf map or a jitdump of its own.
 */
#ifndef JITSNOOP_OWN_NAMES_H
#define JITSNOOP_OWN_NAMES_H

#include "recording/life.h"
#include "recording/own_files.h"

struct own_names {
	struct own_files files;
	uint64_t due_ns;
	uint64_t active_ns; /* when the files last had anything new */
	uint64_t dump_bytes; /* of the life's OWN_NAMES_FILE */
	uint64_t code_bytes;
	uint64_t announced_ns[NR_NAME_SOURCES]; /* the time in each one's last `own` line */
	bool is_catching_up; /* on what an earlier segment has too */
	bool is_full;
	struct table *live; /* NULL unless samples are stored, and there are such names */
	uint64_t polled_ns;
};

void own_names__init(struct own_names *names, uint64_t time_ns);
/* Stores what is new, if it is time to look. Returns when to come back, or NEVER. */
uint64_t own_names__poll(struct own_names *names, struct life *life);
/*
 * The function that was at an address at that time, as far as is known. If the files have not been
 * looked at since, there is none, and the next poll looks.
 */
const struct function *own_names__find(struct own_names *names, uint64_t address, uint64_t time_ns);
void own_names__forget(struct own_names *names, uint64_t start, uint64_t end);
/* Stores all that is left. */
void own_names__finish(struct own_names *names, struct life *life);
/* The life has gone on in a new segment, which must stand alone. */
void own_names__follow_rotation(struct own_names *names, uint64_t time_ns);

#endif
