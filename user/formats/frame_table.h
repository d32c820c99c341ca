/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The .eh_frame of a native binary, by address. libdw would allocate whatever a crafted one asks
 * for, so it is shown only one description at a time, and only after that has been checked.
 */
#ifndef JITSNOOP_FRAME_TABLE_H
#define JITSNOOP_FRAME_TABLE_H

#include "formats/cfi.h"

#define MAX_FRAME_TABLE_BYTES (64U << 20)

struct frame_place {
	int32_t start; /* counted from the section's address, as in .eh_frame_hdr */
	uint32_t offset;
};

/* All zeros is a table with no rules. */
struct frame_table {
	struct eh_section section;
	VEC(struct frame_place) places;
};

/* Takes over `data`, which is at most MAX_FRAME_TABLE_BYTES long. */
void frame_table__init(struct frame_table *table, void *data, size_t size, uint64_t address);
/* NULL if there is none. The caller frees it. */
struct cfi_rule *frame_table__rule(const struct frame_table *table, uint64_t address);
void frame_table__free(struct frame_table *table);

#endif
