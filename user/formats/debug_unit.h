/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * One compilation unit, which libdw is shown as if it were the only one. So the rest of
 * .debug_info is never read, and closing it gives back all that libdw has allocated.
 */
#ifndef JITSNOOP_DEBUG_UNIT_H
#define JITSNOOP_DEBUG_UNIT_H

#include "formats/dwarf_sections.h"

/* All zeros is a closed one. */
struct debug_unit {
	const struct dwarf_sections *sections;
	uint64_t offset; /* in .debug_info, as for all that follows */
	size_t size;
	uint8_t *bytes;
	struct debug_view view;
	Dwarf_Die root;
};

/* With less than the unit's size, the entries past that are missing. Close it in any case. */
bool debug_unit__open(struct debug_unit *unit, const struct dwarf_sections *sections,
		      uint64_t offset, size_t size);
void debug_unit__close(struct debug_unit *unit);

bool debug_unit__entry(const struct debug_unit *unit, uint64_t offset, Dwarf_Die *entry);
/* The offset of the entry that an attribute refers to, in whatever unit. 0 if there is none. */
uint64_t debug_unit__reference(const struct debug_unit *unit, Dwarf_Die *entry, unsigned int name);
/* Where its table is in .debug_line. */
bool debug_unit__line_table(struct debug_unit *unit, uint64_t *offset);
/* A copy, or NULL. */
char *debug_unit__string(const struct debug_unit *unit, Dwarf_Die *entry, unsigned int name);

#endif
