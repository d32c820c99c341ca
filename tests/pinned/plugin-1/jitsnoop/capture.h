/* SPDX-License-Identifier: BSD-2-Clause */
/* What a probe copies out of the target, stated as data so that it needs no BPF code. */
#ifndef JITSNOOP_CAPTURE_H
#define JITSNOOP_CAPTURE_H

#include <linux/types.h>

#define JIT_MAX_ARGS 6
#define JIT_MAX_LOADS 3
#define JIT_MAX_FIELDS 6
#define JIT_MAX_VALUES 8
#define JIT_MAX_BLOBS 16
#define JIT_MAX_BLOB_BYTES (32U << 20)
#define JIT_MAX_STRING_BYTES 16384U
#define JIT_PROBE_CONFIG_BYTES 256

enum jit_base {
	JIT_CONSTANT, /* the value is offsets[0] */
	JIT_ARG1,
	JIT_ARG2,
	JIT_ARG3,
	JIT_ARG4,
	JIT_ARG5,
	JIT_ARG6,
	JIT_STACK, /* the stack pointer: the return address is at 0, the seventh argument at 8 */
};

/*
 * Starts from `base`, then does value = *(value + offsets[i]) for each of the `loads`.
 * Only the low `width` bytes of the result count; 0 means all 8.
 */
struct jit_operand {
	__u8 base;
	__u8 loads;
	__u8 width;
	__u8 reserved;
	__s32 offsets[JIT_MAX_LOADS];
};

enum jit_field_kind {
	JIT_FIELD_NONE,
	JIT_FIELD_VALUE,
	JIT_FIELD_STRING, /* the NUL-terminated string that `value` points to */
	JIT_FIELD_BUFFER, /* the `length` bytes that `value` points to */
};

struct jit_field {
	__u32 kind;
	struct jit_operand value;
	struct jit_operand length;
};

/* Field N arrives as values[N] of the hit and, for a string or a buffer, as blobs[N]. */
struct jit_capture {
	struct jit_field fields[JIT_MAX_FIELDS];
};

#endif
