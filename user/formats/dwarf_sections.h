/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The DWARF sections that lines and inlined calls need. libdw is shown these and no others: some of
 * the rest, such as .gnu_debugaltlink, would have it open a file of the target's choice.
 */
#ifndef JITSNOOP_DWARF_SECTIONS_H
#define JITSNOOP_DWARF_SECTIONS_H

#include <elfutils/libdw.h>

#include "base/util.h"

enum dwarf_section_id {
	/* These three are the large ones. They stay in their file, unless they are compressed. */
	DEBUG_INFO,
	DEBUG_LINE,
	DEBUG_STR,

	DEBUG_ABBREV,
	DEBUG_ADDR,
	DEBUG_LINE_STR,
	DEBUG_RANGES,
	DEBUG_RNGLISTS,
	DEBUG_STR_OFFSETS,
	NR_DEBUG_SECTIONS
};

/* Zeros that follow all bytes in memory: libdw does not check that a string ends in its section. */
#define DEBUG_PADDING_BYTES 8

struct dwarf_section {
	uint8_t *bytes; /* or NULL */
	size_t size;
	uint64_t file_offset; /* if it is not in memory */
};

/* All zeros is a file without DWARF. */
struct dwarf_sections {
	struct dwarf_section all[NR_DEBUG_SECTIONS];
	int fd; /* stays the caller's */
	size_t held_bytes;
	/* Zeros that are never touched, and that libdw takes for a .debug_str that is in the file.
	 */
	uint8_t *blank_strings;
	size_t longest_line_string; /* in .debug_line_str, once a line table has been read */
};

/* NR_DEBUG_SECTIONS if it is not needed. */
enum dwarf_section_id dwarf_section__id(const char *name);
/* Gives a section that many bytes in memory, for the caller to fill in. */
uint8_t *dwarf_sections__make(struct dwarf_sections *sections, enum dwarf_section_id id,
			      size_t size);
/* -E2BIG if more than `max_bytes` would be held. Free the sections in any case. */
int dwarf_sections__open(struct dwarf_sections *sections, int fd, size_t max_bytes);
void dwarf_sections__free(struct dwarf_sections *sections);

/* A copy of a part of a section, which the caller frees. NULL if it cannot be read. */
uint8_t *dwarf_sections__copy(const struct dwarf_sections *sections, enum dwarf_section_id id,
			      uint64_t offset, size_t size);
/* The size of the unit or line table there, with its length field. 0 if there is none. */
size_t dwarf_sections__entry_size(const struct dwarf_sections *sections, enum dwarf_section_id id,
				  uint64_t offset);
/* A copy of an attribute's text, which is cut if it is long. NULL if it has none. */
char *dwarf_sections__string(const struct dwarf_sections *sections, Dwarf_Attribute *attribute);

/* libdw's handle on sections in memory, which must last as long. All zeros is a closed one. */
struct debug_view {
	bytes_t headers;
	Elf *elf;
	Dwarf *dwarf;
};

/* Close it in any case. */
bool debug_view__open(struct debug_view *view, const struct dwarf_section shown[NR_DEBUG_SECTIONS]);
void debug_view__close(struct debug_view *view);

#endif
