/* SPDX-License-Identifier: BSD-2-Clause */
/* Words of a runtime's own frames that BPF copies along with a sample, because they soon change. */
#ifndef JITSNOOP_FRAME_LIST_H
#define JITSNOOP_FRAME_LIST_H

#include <linux/types.h>

#define JIT_MAX_LIST_LOADS 3
#define JIT_MAX_NODES 4096
#define JIT_NODE_BYTES 80
#define JIT_FOLLOWED_BYTES 56
#define JIT_TEXT_BYTES 128

enum jit_list_base {
	JIT_LIST_ABSOLUTE, /* 0, so that the first load's offset is an address */
	JIT_LIST_THREAD_POINTER,
	JIT_LIST_FRAME_POINTER, /* such a list ends where it does not lead up the stack */
};

/* A linked list, which ends at a null pointer or at a node that cannot be read, or an array. */
struct jit_frame_list {
	/* The first node is the base after `value = *(value + loads[i])` for each load. */
	__u32 base; /* enum jit_list_base */
	__u32 nr_loads;
	__s64 loads[JIT_MAX_LIST_LOADS];

	/* What is copied of each node. A size of 0 says that there is no list. */
	__s32 start;
	__u32 size;
	/* Where two pointers lie in that copy. Both are multiples of 8. */
	__u32 next_at;
	__u32 pointer_at;
	/* If bit `pointer & 7` of `tags` is set, `(pointer & ~7) + followed_start` is copied too.
	 */
	__u32 tags;
	__s32 followed_start;
	/* If bit N of `texts` is set, word N of those bytes + `text_start` points to a C string. */
	__u32 texts;
	__s32 text_start;
	/*
	 * If this is not 0 the nodes are an array, and lie so far apart. The array is in a block
	 * whose start and number of words lie at `block_at` from the value of the first load.
	 */
	__u32 stride;
	__s32 block_at;
};

struct jit_node {
	__u64 address;
	__u8 bytes[JIT_NODE_BYTES];
	__u8 followed[JIT_FOLLOWED_BYTES]; /* zeros if they were not read */
	/* Of those strings in order, from 0. It tells them from later ones at their addresses. */
	__u64 digest;
};

/* The start of a string, with at least one NUL, and zeros after it. All zeros if unreadable. */
struct jit_text {
	__u64 words[JIT_TEXT_BYTES / 8];
};

static inline __attribute__((always_inline)) __u64 jit_digest(__u64 digest,
							      const struct jit_text *text)
{
	for (int i = 0; i < JIT_TEXT_BYTES / 8; i++) {
		digest = (digest ^ text->words[i]) * 0x9e3779b97f4a7c15ULL;
		digest ^= digest >> 32;
	}
	return digest;
}

#endif
