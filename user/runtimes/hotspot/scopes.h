/* SPDX-License-Identifier: BSD-2-Clause */
/* The lines and the inlined calls of a compiled method, from the data that deoptimises it. */
#ifndef JITSNOOP_HOTSPOT_SCOPES_H
#define JITSNOOP_HOTSPOT_SCOPES_H

#include "formats/inlining.h"
#include "runtimes/hotspot/heap.h"
#include "runtimes/hotspot/methods.h"

/* All zeros is an empty one. */
struct scopes {
	VEC(struct jit_line) lines; /* inlined code has the callee's file and line */
	struct inlining_builder inlining;
};

/* What cannot be read is left out. The lines' files are those of `methods`, which it adds to. */
void scopes__read(struct scopes *scopes, struct methods *methods, const struct layout *layout,
		  struct reader *reader, const struct blob *blob);
/* Likewise, but only the position at that offset in the code. */
void scopes__read_at(struct scopes *scopes, struct methods *methods, const struct layout *layout,
		     struct reader *reader, const struct blob *blob, uint64_t offset);
void scopes__free(struct scopes *scopes);

#define __cleanup_scopes __cleanup(scopes__free)

#endif
