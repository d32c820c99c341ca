/* SPDX-License-Identifier: BSD-2-Clause */
/* The line table of one compilation unit, read with libdw. */
#ifndef JITSNOOP_LINE_TABLE_H
#define JITSNOOP_LINE_TABLE_H

#include "formats/dwarf_sections.h"

/* It holds up to the next row. */
struct line_row {
	uint64_t address;
	uint32_t file;
	uint32_t line; /* or 0 */
};

/* All zeros is an empty one. */
struct line_table {
	VEC(struct line_row) rows; /* by ascending address */
	strings_t files;
	size_t held_bytes;
};

/* `folder` is the compilation's, or NULL. A table that is corrupt or too costly stays empty. */
void line_table__read(struct line_table *table, struct dwarf_sections *sections, uint64_t offset,
		      const char *folder);
/* NULL if there is no such file. */
const char *line_table__file(const struct line_table *table, uint64_t index);
void line_table__free(struct line_table *table);

#endif
