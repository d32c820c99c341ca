/* SPDX-License-Identifier: BSD-2-Clause */
/* What differs by the processor: chiefly unwind rules, since HotSpot's code has none. */
#ifndef JITSNOOP_HOTSPOT_MACHINE_H
#define JITSNOOP_HOTSPOT_MACHINE_H

#include "arch/arch.h"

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

struct hotspot_machine {
	/* Appends instructions as struct jit_code takes them. */
	void (*put_cfi)(const struct frame_shape *shape, const uint8_t *code, size_t size,
			bytes_t *out);
	int first_version;
	/* Where the trapped address lies above SP, as Deoptimization::uncommon_trap is entered. */
	uint32_t trapped_pc_at;
	/* Where the interpreter has a Method while it builds a frame, and the bytecode as it runs.
	 */
	uint8_t method_register, bytecode_register;
	/* In words below the FP of its frame. The JVM does not publish them. */
	uint8_t pool_cache_slot, bytecode_slot;
};

extern const struct hotspot_machine hotspot_machine_x86_64, hotspot_machine_arm64;

#endif
