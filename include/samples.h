/* SPDX-License-Identifier: BSD-2-Clause */
/* What the sampler's BPF programs send through their ring. */
#ifndef JITSNOOP_SAMPLES_H
#define JITSNOOP_SAMPLES_H

#include "abi.h"
#include "jitsnoop/frame_list.h"

#define MAX_STACK_COPY_BYTES (1U << 20)
/* Without call stacks, only the innermost frame is wanted, and only if a runtime reads it. */
#define LEAF_COPY_BYTES 8192
#define LEAF_NODES 4
#define MAX_KERNEL_FRAMES 64
/* A stack of N times this size is copied at one tick in N + 1, and weighs that much. */
#define BYTES_PER_TICK (64U << 10)
/* A wait whose stack BPF has not copied is reported once it has lasted this long. */
#define LONG_WAIT_NS 50000000

enum sample_type {
	SAMPLE_RUNNING,
	SAMPLE_BLOCKED, /* a wait begins */
	SAMPLE_STILL_BLOCKED, /* the same, told late. The loader copies the stack */
	SAMPLE_WOKEN, /* a sample_header alone */
};

#define SAMPLE_HAS_USER (1 << 0) /* it has user registers: the thread is not the kernel's */
#define SAMPLE_IS_CUT (1 << 1) /* the stack goes on past the copy */
#define SAMPLE_IS_COMPAT (1 << 2) /* a 32-bit process, whose stack is not copied */
#define SAMPLE_IS_OBSERVED (1 << 3) /* its process has a slot */

struct sample_header {
	__u16 type;
	__u16 flags;
	__u32 weight; /* how many ticks or waits it stands for */
	__u32 pid;
	__u32 tid;
	__u64 time_ns;
	__u64 cgroup_id;
	__u64 address; /* a record that has no copy ends here */
};

/* The stack follows, from the start of the page that the stack pointer is in; then the nodes. */
struct sample_record {
	struct sample_header header;
	__u64 registers[SAMPLE_REGISTERS]; /* by DWARF's numbers */
	__u64 thread_pointer;
	__u64 loaded[JIT_MAX_LIST_LOADS];
	__u16 nr_nodes;
	__u16 nr_kernel_frames;
	__u32 stack_bytes;
	__u64 kernel_frames[MAX_KERNEL_FRAMES];
};

_Static_assert(sizeof(struct sample_record) % 8 == 0, "the stack is read in words");

#endif
