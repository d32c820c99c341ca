/* SPDX-License-Identifier: BSD-2-Clause */
/* Source lines of a compiled method, from the debug data that the JVM keeps to deoptimise it. */
#ifndef JITSNOOP_HOTSPOT_LINES_H
#define JITSNOOP_HOTSPOT_LINES_H

#include "runtimes/hotspot/heap.h"

/* All zeros is an empty one. */
struct lines {
	VEC(struct jit_line) entries;
	VEC(struct source *) sources; /* they own the entries' file names */
	size_t budget_bytes;
};

/* Inlined code has the callee's file and line. What cannot be read is left out. */
void lines__read(struct lines *lines, const struct layout *layout, struct reader *reader,
		 const struct blob *blob);
void lines__free(struct lines *lines);

#define __cleanup_lines __cleanup(lines__free)

#endif
