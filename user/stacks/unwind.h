/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Makes a sample's call stack: unwinds its stack copy, or checks the chain that the kernel found.
 */
#ifndef JITSNOOP_UNWIND_H
#define JITSNOOP_UNWIND_H

#include "stacks/code_map.h"

#define MAX_STACK_FRAMES 8000

/* Replaces what the stack holds. Its frames are the caller's to free. */
void stack__unwind(struct stack *stack, struct code_map *map, const struct sample *sample);
/* Puts a runtime's calls in place of machine frames, which may stay as VIEW_MACHINE_ONLY. */
void stack__replace(struct stack *stack, const struct replacement *replacements, size_t count,
		    bool keeps_replaced);

#endif
