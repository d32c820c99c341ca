/* SPDX-License-Identifier: BSD-2-Clause */
/* File access that follows no symlink at an output path and leaves no half-written file. */
#ifndef JITSNOOP_FILES_H
#define JITSNOOP_FILES_H

#include <fcntl.h>

#include "base/util.h"

/* -ENODATA if the file ends first. */
int file__read_at(int fd, void *buffer, size_t size, uint64_t offset);
/* Adds what a file holds, up to `limit` bytes. It serves for /proc, whose files have no size. */
int file__read(int dir, const char *path, size_t limit, bytes_t *bytes);
/*
 * Opens for reading what an O_PATH descriptor refers to. -ENOEXEC unless it is a regular file: to
 * open a device or a FIFO has effects.
 */
int file__reopen(int path_fd);
int file__write(int fd, const void *data, size_t size);
/* Adds whole records at the end of a file of `size_before` bytes, or leaves it as it was. */
int file__append(int fd, const void *data, size_t size, uint64_t size_before);
/* Do both paths lead to one file? */
bool file__is_same(const char *first, const char *second);
/* Removes a file, or a folder with all that it holds. It need not exist. */
int file__remove_tree(const char *path);
/* Adds the names in a folder, sorted so that numbers ascend. */
int file__list(int dir, const char *path, strings_t *names);
/* Like mkdir -p. */
int file__make_folders(const char *path, mode_t mode);

/* A file that is written under a temporary name and appears, complete, by a rename. */
struct new_file {
	FILE *stream;
	int dir;
	char *path;
	char *temporary;
	bool no_replace; /* the commit fails with -EEXIST if something has that name */
};

#define __cleanup_new_file __cleanup(new_file__discard)

/* Could `path` be replaced? -ELOOP for a symlink, -EISDIR or -ENOTSUP for other non-files. */
int new_file__check(int dir, const char *path);
/* `dir` may be AT_FDCWD. The file is private until the caller changes its mode. */
int new_file__open(struct new_file *file, int dir, const char *path);
int new_file__commit(struct new_file *file);
/* Does nothing to a file that is committed, or all zeros. */
void new_file__discard(struct new_file *file);
/* The cause of an error from this file's functions, with the fix where one is known. */
const char *file__explain(int error);

#endif
