/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Follows the perf map and the jitdump that a process writes by itself, as they grow. Both are as
 * untrusted as its memory, and it may have put anything at the map's path.
 */
#ifndef JITSNOOP_OWN_FILES_H
#define JITSNOOP_OWN_FILES_H

#include "formats/jitdump.h"
#include "observer/process.h"
#include "recording/layout.h"

#define MAX_OWN_FILE_BYTES (512U << 20)

struct own_file {
	char *path; /* as the process sees it; clean text */
	int fd; /* the jitdump, or the folder of the perf map. -1 while it is not kept open */
	uint64_t inode;
	uint64_t offset; /* of what has not been read */
	uint64_t mtime_ns;
	uint32_t tail_checksum; /* of the bytes before `offset`, which tells a file that was
				   rewritten */
	uint64_t looked_ns; /* when it last held nothing more */
};

struct own_files {
	struct own_file map, dump;
	struct jit_mapping dump_mapping;
	pid_t ns_pid; /* 0 until the process has been looked at */
	uid_t uid;
	uint64_t started_ns; /* the program's start: a map from before is another's */
	uint64_t clock_offset_ns;
	uint64_t read_bytes;
};

/* A function of either file. Its name is clean text. */
struct own_entry {
	enum name_source source;
	const char *path;
	struct jitdump_load load;
	/*
	 * With no usable time of its own, it was written after this and by its `time_ns`. Else 0.
	 */
	uint64_t after_ns;
};

typedef void (*own_entry_fn)(void *context, struct own_entry *entry);

void own_files__init(struct own_files *files, uint64_t time_ns);
/* For CHANGE_OWN_DUMP. */
void own_files__note_dump(struct own_files *files, struct process *process,
			  const struct jit_mapping *mapping);
/* Calls `fn` for what is new, and stops after about `max_bytes`. Returns how many it has read. */
uint64_t own_files__read(struct own_files *files, struct process *process, uint64_t max_bytes,
			 own_entry_fn fn, void *context);
/* Has both files read again from their starts, as of that time. */
void own_files__rewind(struct own_files *files, uint64_t time_ns);
/* Closes what can be opened again while the process lives. */
void own_files__rest(struct own_files *files);
void own_files__free(struct own_files *files);

#endif
