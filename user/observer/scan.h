/* SPDX-License-Identifier: BSD-2-Clause */
/* Reads a process's mappings, to find its modules and the JIT memory that no event has told of. */
#ifndef JITSNOOP_SCAN_H
#define JITSNOOP_SCAN_H

#include "observer/process.h"

/* All zeros is a fresh one. */
struct scanner {
	uint64_t scanned_ns;
	bool warned_of_file;
};

/* Scans if that is due, and binds the modules. Returns when to scan again, or NEVER. */
uint64_t scanner__settle(struct scanner *scanner, struct process *process);

#endif
