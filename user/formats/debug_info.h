/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The lines and inlined calls of code, from untrusted DWARF. A compilation unit is read when its
 * code is first asked about. What is corrupt or too costly to read gives no answer.
 */
#ifndef JITSNOOP_DEBUG_INFO_H
#define JITSNOOP_DEBUG_INFO_H

#include "formats/debug_unit.h"
#include "formats/inlining.h"

/* The name of an inlined function whose own is in another file, or missing. */
#define UNNAMED_INLINED "[inlined]"

/* What several files share: the time that they may take, and the units that have been read. */
struct debug_reader {
	uint64_t allowed_ns; /* set by the owner. The rest starts as zeros */
	uint64_t spent_ns;
	uint64_t deadline_ns;
	struct debug_unit open[4]; /* most recently used first */
	struct unit_tables *tables;
	size_t table_bytes;
};

/* The owner sets the first two. The rest starts as zeros. */
struct debug_info {
	struct debug_reader *reader;
	struct dwarf_sections sections;
	bool is_indexed;
	VEC(uint64_t) unit_ends;
	VEC(struct unit_range) ranges;
};

/* What a piece of code was compiled from. All zeros is an empty one. */
struct source_map {
	struct inlining_builder inlining;
	bool has_inlined_calls;
	/* The innermost ones. Their files are valid until the reader is used again. */
	VEC(struct jit_line) lines;
};

/* Fills in an empty map. Offsets count from `start`. */
void debug_info__describe(struct debug_info *info, uint64_t start, uint32_t size,
			  struct source_map *map);
/* Frees the sections too, and all that the reader holds. */
void debug_info__free(struct debug_info *info);
void source_map__free(struct source_map *map);

#endif
