/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A uprobe belongs to an inode and an offset. If the file were rewritten under it, the next
 * process to map it would get a breakpoint in mid-instruction. So while a file is probed it is
 * guarded by a lease, which holds a writer back until the probes are gone, or by inotify where no
 * lease can be had. Either raises SIGIO.
 */
#ifndef JITSNOOP_GUARD_H
#define JITSNOOP_GUARD_H

#include <stdbool.h>
#include <sys/stat.h>

struct guard {
	int fd; /* borrowed */
	struct stat parsed; /* the file as it was when its offsets were read */
	int inotify; /* -1 unless it stands in for the lease */
};

/* -ESTALE if the file has changed since it was parsed. */
int guard__set(struct guard *guard);
/* False once someone has written to the file, or waits to. */
bool guard__holds(const struct guard *guard);
void guard__drop(struct guard *guard);

#endif
