/* SPDX-License-Identifier: BSD-2-Clause */
/* The named pieces of blobs that hold many: the interpreter's codelets and the stub routines. */
#ifndef JITSNOOP_HOTSPOT_PARTS_H
#define JITSNOOP_HOTSPOT_PARTS_H

#include "runtimes/hotspot/layout.h"
#include "runtimes/hotspot/machine.h"

struct part {
	uint64_t start;
	uint64_t end;
	char *name;
	enum shape_kind kind;
};

/* All zeros is an empty one. */
struct parts {
	VEC(struct part) list; /* by ascending start */
	uint64_t interpreter; /* an address in it */
};

/* -EAGAIN until the interpreter has been generated. */
int parts__read(struct parts *parts, const struct layout *layout, struct reader *reader);
/* The index of the first part that starts at or after an address. */
size_t parts__first_from(const struct parts *parts, uint64_t address);
void parts__free(struct parts *parts);

#endif
