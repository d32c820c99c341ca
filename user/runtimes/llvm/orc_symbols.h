/* SPDX-License-Identifier: BSD-2-Clause */
/* The names of code that was linked before the attach, when only ORC's symbol table has them. */
#ifndef JITSNOOP_ORC_SYMBOLS_H
#define JITSNOOP_ORC_SYMBOLS_H

#include "base/util.h"
#include "jitsnoop/plugin.h"

struct sought {
	uint64_t start;
	char *name; /* the caller's to free. NULL if there is none, or none for certain */
};

/* Searches the heap for the functions, which come by ascending start. Local ones are not there. */
void orc_symbols__find(struct jit *jit, struct sought *functions, size_t count);

#endif
