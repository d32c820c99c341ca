/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Reads CoreCLR's structures through a cache of pages: a name takes dozens of small reads, and
 * neighbouring methods share most of them. A reader must be younger than the pointers that it
 * follows, so it lasts for one step of one walk.
 */
#ifndef JITSNOOP_DOTNET_READER_H
#define JITSNOOP_DOTNET_READER_H

#include "runtimes/dotnet/layout.h"

#define CLR_CACHED_PAGES 509

struct clr_reader {
	struct jit *jit;
	const struct clr_layout *layout;
	int err; /* the first failure of clr_reader__number(), until the caller clears it */
	struct clr_page *pages[CLR_CACHED_PAGES];
};

void clr_reader__free(struct clr_reader *reader);
/* `reader` is a struct clr_reader, and untyped so that this can be a callback. */
int clr_reader__read(void *reader, uint64_t address, void *buffer, size_t size);
/* Gives 0 if it fails. */
uint64_t clr_reader__number(struct clr_reader *reader, uint64_t address, size_t size);

#define __cleanup_reader __cleanup(clr_reader__free)

/* A field of CLR_OFFSETS, of `size` bytes, in the structure at `address`. */
#define clr_field(reader, address, field, size) \
	clr_reader__number(reader, (address) + (reader)->layout->field, size)
#define clr_pointer(reader, address, field) clr_field(reader, address, field, sizeof(uint64_t))

#endif
