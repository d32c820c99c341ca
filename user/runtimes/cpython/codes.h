/* SPDX-License-Identifier: BSD-2-Clause */
/* The names and lines of the code objects that samples have shown. */
#ifndef JITSNOOP_CPYTHON_CODES_H
#define JITSNOOP_CPYTHON_CODES_H

#include "jitsnoop/frames.h"
#include "runtimes/cpython/objects.h"

/*
 * A process shares them with its forked children, which run the same code and may have ended by
 * the time that their samples are read.
 */
struct python_codes;

struct python_codes *python_codes__new(void);
struct python_codes *python_codes__get(struct python_codes *codes);
void python_codes__put(struct python_codes *codes);

/* python_codes__describe() is called between these, and the texts that it gives last as long. */
void python_codes__lock(struct python_codes *codes);
void python_codes__unlock(struct python_codes *codes);

/* Has BPF copy, with each frame, what tells its code object from a later one at that address. */
void python_codes__ask_for_identity(const struct python_offsets *offsets,
				    struct jit_frame_list *list);
/* Says which call an interpreter frame is. False if it is none that the program has made. */
bool python_codes__describe(struct python_codes *codes, struct jit *jit,
			    const struct python_offsets *offsets, const struct jit_node *frame,
			    struct jit_source_frame *call);

#endif
