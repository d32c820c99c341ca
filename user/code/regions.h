/* SPDX-License-Identifier: BSD-2-Clause */
/* Memory that no ELF file backs and that has been executable. It stays a region until unmapped. */
#ifndef JITSNOOP_REGIONS_H
#define JITSNOOP_REGIONS_H

#include "base/ranges.h"

#define LABEL_BYTES 80

struct region {
	struct range range;
	int prot;
	char label[LABEL_BYTES];
};

/* "[jit libpcre2-8.so.0]", from the name of the file whose code made the memory. */
void region__label(char label[LABEL_BYTES], const char *owner);
/* Replaces whatever lies in the range, and merges with like neighbours. */
void regions__set(struct ranges *regions, uint64_t start, uint64_t end, int prot,
		  const char *label);
void regions__clear(struct ranges *regions, uint64_t start, uint64_t end);
/*
 * Copies the first piece of [start, end) that is either all in one region or in none, and says
 * which. For a hole only the range is set.
 */
bool regions__first_piece(const struct ranges *regions, uint64_t start, uint64_t end,
			  struct region *piece);

#endif
