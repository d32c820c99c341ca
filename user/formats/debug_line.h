/* SPDX-License-Identifier: BSD-2-Clause */
/* The least DWARF by which addr2line, objdump and debuggers find the source lines of functions. */
#ifndef JITSNOOP_DEBUG_LINE_H
#define JITSNOOP_DEBUG_LINE_H

#include "base/util.h"
#include "jitsnoop/plugin.h"

struct debug_sections {
	bytes_t abbrev;
	bytes_t info;
	bytes_t line;
};

/*
 * Makes one unit of functions that come by ascending start, with `bias` taken off each address.
 * The sections stay empty if no function has lines.
 */
void debug_sections__build(struct debug_sections *sections, const struct jit_code *functions,
			   size_t count, uint64_t bias);
void debug_sections__free(struct debug_sections *sections);

#endif
