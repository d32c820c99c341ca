/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds the sample files of recordings, which may be rotating meanwhile. */
#ifndef JITSNOOP_SAMPLE_LOG_FILES_H
#define JITSNOOP_SAMPLE_LOG_FILES_H

#include "base/id_table.h"

struct found_file {
	const char *path; /* for messages */
	FILE *stream; /* NULL if it, or a folder of that path, cannot be opened */
	int err; /* why not */
	bool is_being_written;
};

struct file_identity {
	uint64_t device, inode;
};

/* Only `fn` and its context need to be set, for the sample files. */
struct file_search {
	void (*fn)(void *context, const struct found_file *file);
	void *context;
	const char *pattern; /* of other files to find in their place */
	ID_TABLE(struct file_identity) seen; /* no file is given twice */
};

/* -EMEDIUMTYPE for a folder that is no recording. */
int file_search__run(struct file_search *search, const char *recording);
void file_search__free(struct file_search *search);

#endif
