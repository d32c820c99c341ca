/* SPDX-License-Identifier: BSD-2-Clause */
/* Build ids as perf keeps them: it has room for 20 bytes. */
#ifndef JITSNOOP_BUILD_ID_H
#define JITSNOOP_BUILD_ID_H

#include "base/util.h"

#define BUILD_ID_BYTES 20

struct build_id {
	uint8_t bytes[BUILD_ID_BYTES]; /* padded with zeros */
	uint8_t size; /* 0 if there is none */
};

struct build_id_text {
	char text[2 * BUILD_ID_BYTES + 1];
};

/* `bytes` may be NULL. */
struct build_id build_id__from(const uint8_t *bytes, size_t size);
/* False if either is none. */
bool build_id__equal(const struct build_id *a, const struct build_id *b);
struct build_id_text build_id__text(const struct build_id *id);
struct build_id build_id__parse(const char *text);

/* An id for a file that has none: a hash of what it holds. */
int build_id__make(int fd, struct build_id *id);
/* Adds a note with that id to a 64-bit ELF file of our own. -ENOEXEC if it has no sections. */
int build_id__stamp(int fd, const struct build_id *id);

#endif
