/* SPDX-License-Identifier: BSD-2-Clause */
/* The source lines in a JIT's object file. */
#ifndef JITSNOOP_OBJECT_LINES_H
#define JITSNOOP_OBJECT_LINES_H

#include <elfutils/libdw.h>

#include "formats/jit_object.h"

struct line_row;

/* All zeros is a table with no lines. */
struct object_lines {
	uint8_t *image; /* a copy with its DWARF relocated */
	Elf *elf;
	Dwarf *dwarf;
	strings_t paths;
	VEC(struct line_row) rows;
	size_t next_row;
	VEC(struct jit_line) current;
};

/* DWARF that is corrupt, compressed or too costly to read gives no lines. */
void object_lines__read(struct object_lines *lines, const struct jit_object *object);
/* Call it by ascending start. The lines are valid until the next call. */
void object_lines__attach(struct object_lines *lines, struct jit_code *code);
void object_lines__free(struct object_lines *lines);

#endif
