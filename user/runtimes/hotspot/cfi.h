/* SPDX-License-Identifier: BSD-2-Clause */
/* Call frame instructions for HotSpot's code, which has no unwind tables and no frame pointer. */
#ifndef JITSNOOP_HOTSPOT_CFI_H
#define JITSNOOP_HOTSPOT_CFI_H

#include "base/util.h"

enum shape_kind {
	SHAPE_COMPILED, /* a compiled method or a native wrapper */
	SHAPE_STUB,
	SHAPE_ADAPTER, /* between the interpreter's calling convention and the compilers' */
	SHAPE_INTERPRETED,
	SHAPE_INTERPRETER_ENTRY, /* a codelet that builds the interpreter's frame, or needs none */
	SHAPE_RETURN_BARRIER, /* a virtual thread returns into it, to get more of its frames */
};

/* Offsets count from the code's start. */
struct frame_shape {
	enum shape_kind kind;
	uint32_t frame_bytes; /* with the return address; 0 if there is no fixed frame */
	uint32_t complete_offset; /* where the frame is built, if the JVM says */
	uint32_t call_stubs_begin, call_stubs_end; /* a method's trampolines to the interpreter */
};

/* Appends instructions as struct jit_code takes them. */
void frame_shape__put_cfi(const struct frame_shape *shape, const uint8_t *code, size_t size,
			  bytes_t *out);

#endif
