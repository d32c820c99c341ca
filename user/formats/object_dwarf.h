/* SPDX-License-Identifier: BSD-2-Clause */
/* The DWARF in a JIT's object file. */
#ifndef JITSNOOP_OBJECT_DWARF_H
#define JITSNOOP_OBJECT_DWARF_H

#include "formats/dwarf_sections.h"
#include "formats/jit_object.h"

/* Fills in empty sections with copies that are relocated. Compressed ones are left out. */
void jit_object__copy_dwarf(const struct jit_object *object, struct dwarf_sections *sections);

#endif
