/* SPDX-License-Identifier: BSD-2-Clause */
/* perf's jitdump format, version 1. */
#ifndef JITSNOOP_JITDUMP_H
#define JITSNOOP_JITDUMP_H

#include "base/util.h"
#include "jitsnoop/plugin.h"

/* A load record, with the line and unwind records that belong to it. */
struct jitdump_load {
	struct jit_code code; /* `bytes` is NULL if the record has none */
	uint32_t pid;
	uint32_t tid;
	uint64_t index;
	uint64_t offset; /* read: where in the file the first of its records starts */
	uint64_t moved_from; /* not 0 for a move, which has only a range and an index */
};

void jitdump__put_header(bytes_t *out, uint32_t pid, uint64_t time_ns);
void jitdump__put_load(bytes_t *out, const struct jitdump_load *load);

struct jitdump;

/* Reads through a descriptor that stays the caller's. -ENOEXEC if it is not a jitdump. */
int jitdump__open(int fd, struct jitdump **result);
void jitdump__free(struct jitdump *dump);
void jitdump__seek(struct jitdump *dump, uint64_t offset);
uint64_t jitdump__tell(const struct jitdump *dump);
/* Has the file read as if it ended there. */
void jitdump__set_end(struct jitdump *dump, uint64_t offset);
/*
 * Returns 1 with a load that is valid until the next call, or 0 at the end. -ENODATA if the file
 * ends within a record, -EBADMSG if a record makes no sense.
 */
int jitdump__next(struct jitdump *dump, struct jitdump_load *load);

static inline void jitdump__free_pointer(struct jitdump **dump)
{
	jitdump__free(*dump);
}

#define __cleanup_jitdump __cleanup(jitdump__free_pointer)

#endif
