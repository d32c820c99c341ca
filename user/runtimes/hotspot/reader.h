/* SPDX-License-Identifier: BSD-2-Clause */
/* Small reads of a JVM's metadata, served from whole pages. */
#ifndef JITSNOOP_HOTSPOT_READER_H
#define JITSNOOP_HOTSPOT_READER_H

#include "base/util.h"
#include "jitsnoop/plugin.h"

#define READER_PAGES 1024

/*
 * A page is not read twice, so a reader is only good for what was written before it was made.
 * A failed read gives zeros and sets `err`, which lets a chain of pointers be checked at its end.
 */
struct reader {
	struct jit *jit;
	int err;
	struct reader_page *pages[READER_PAGES];
};

void reader__free(struct reader *reader);

#define __cleanup_reader __cleanup(reader__free)

void reader__copy(struct reader *reader, uint64_t address, void *buffer, size_t size);
/* An unsigned number of up to 8 bytes. */
uint64_t reader__number(struct reader *reader, uint64_t address, size_t size);
/* Returns the buffer, which is "" if the string cannot be read or does not fit. */
const char *reader__string(struct reader *reader, uint64_t address, char *buffer, size_t size);

static inline uint64_t reader__pointer(struct reader *reader, uint64_t address)
{
	return reader__number(reader, address, sizeof(uint64_t));
}

#endif
