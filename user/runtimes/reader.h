/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Small reads of a target, served from whole pages: a name takes dozens of them, and neighbouring
 * functions share most.
 */
#ifndef JITSNOOP_READER_H
#define JITSNOOP_READER_H

#include "base/util.h"
#include "jitsnoop/plugin.h"

#define READER_PAGES 1024

/*
 * Pages are kept, so a reader is only good for what was written before it was made. All zeros,
 * apart from `jit`, is a new one.
 */
struct reader {
	struct jit *jit;
	int err; /* the first failure, until the caller clears it */
	int lost; /* why reading on is useless: the target has gone, or the walk has been ended */
	uint64_t made_ns; /* by reader__renew() */
	size_t nr_hits;
	struct reader_page *newest;
	struct reader_page *pages[READER_PAGES];
};

void reader__free(struct reader *reader);

#define __cleanup_reader __cleanup(reader__free)

int reader__read(struct reader *reader, uint64_t address, void *buffer, size_t size);
/* Makes it a new one, unless it was made after that time. */
void reader__renew(struct reader *reader, struct jit *jit, uint64_t time_ns);
/* Passes the kept pages by. */
int reader__read_afresh(struct reader *reader, uint64_t address, void *buffer, size_t size);

/* If these fail they give zeros and set `err`, so a chain of pointers can be checked at its end. */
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
