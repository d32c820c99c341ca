/* SPDX-License-Identifier: BSD-2-Clause */
/* A recording, or any producer's jitdump, as read back. These functions log their errors. */
#ifndef JITSNOOP_HISTORY_H
#define JITSNOOP_HISTORY_H

#include "arch/arch.h"
#include "code/span.h"
#include "formats/build_id.h"
#include "formats/jitdump.h"
#include "recording/clocks.h"
#include "recording/layout.h"

/* What the timeline says of a range. */
struct past_event {
	enum {
		PAST_UNLOAD,
		PAST_REGION,
		PAST_UNMAP
	} type;
	uint64_t time_ns;
	uint64_t start;
	uint64_t end;
	char *label;
};

/* Code of an ELF file that perf would not know for such. */
struct past_text {
	uint64_t time_ns;
	uint64_t start;
	uint64_t end;
	uint64_t offset;
	uint64_t inode;
	char *path;
	struct build_id id;
};

/* The process's own names that are stamped `time_ns` were written at some time after `after_ns`. */
struct past_batch {
	uint64_t time_ns;
	uint64_t after_ns;
};

/* The names that a process gave in files of its own. */
struct past_own_names {
	char *dump_path; /* NULL if there are none */
	char *files[NR_NAME_SOURCES];
	VEC(struct past_batch) batches;
	uint64_t end_ns; /* when they ceased to be followed, or 0 */
};

struct past_segment {
	char *folder;
	char *boot_id;
	const struct arch *arch;
	uint64_t from_ns;
	uint64_t to_ns;
	bool is_growing; /* its last records may be half written */
	VEC(struct past_kind) kinds; /* by id */
};

/* One process from a start or an exec to the next end, within one segment. */
struct past_life {
	const struct past_segment *segment;
	uint64_t id;
	pid_t pid;
	uint64_t from_ns;
	uint64_t to_ns;
	bool outlived; /* the process went on after `to_ns`, as far as is known */
	char *dump_path; /* NULL if it has none of its own */
	char *rotated_path; /* the name that the dump gets if the PID is used again */
	const struct past_life *ancestor; /* whose code it had, as of `inherited_ns` */
	uint64_t inherited_ns;
	bool unobserved; /* all that is known of it is that it had its ancestor's regions */
	uint64_t reach_ns; /* its own lines go this far */
	VEC(struct past_event) events;
	VEC(struct past_text) texts;
	struct past_own_names own;
};

struct past_clock {
	const struct past_segment *segment;
	struct clock_reading reading;
};

struct history {
	VEC(struct past_segment *) segments; /* oldest first */
	VEC(struct past_life *) lives;
	VEC(struct past_clock) clocks;
	uint64_t lost;
	uint64_t complete_ns; /* names are not going to change for times before this */
};

/* A recording that is still being written is read up to the present. */
int history__open(struct history *history, const char *folder);
/* Reads it as far as it has been written, without waiting. */
int history__peek(struct history *history, const char *folder);
/* Gives one life, with no end and with no PID of its own. */
void history__open_dump(struct history *history, const char *path);
/* Adds a life that the recording does not have. */
void history__add_life(struct history *history, const struct past_life *life);
void history__close(struct history *history);

#endif
