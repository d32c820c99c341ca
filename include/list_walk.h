/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Follows a runtime's list of frames. BPF does so for a running thread, and the loader for one that
 * is blocked, each through a list_read() and a list_read_text() of its own.
 */
#ifndef JITSNOOP_LIST_WALK_H
#define JITSNOOP_LIST_WALK_H

#include <stdbool.h>

#include "samples.h"

#define LIST_INLINE static inline __attribute__((always_inline))

struct list_walk {
	struct jit_frame_list list;
	__u64 address; /* of the next node, or 0 */
	__u64 end; /* of an array */
	const void *target; /* user space only */
};

/* Gives 0, or else an error and zeros. */
LIST_INLINE long list_read(const struct list_walk *walk, void *buffer, __u32 size, __u64 address);
/* Fills in a text that is all zeros. */
LIST_INLINE void list_read_text(const struct list_walk *walk, struct jit_text *text, __u64 address);

LIST_INLINE void list_walk__start(struct list_walk *walk, struct sample_record *record,
				  __u64 frame_pointer)
{
	walk->address = 0;
	if (walk->list.base == JIT_LIST_THREAD_POINTER)
		walk->address = record->thread_pointer;
	else if (walk->list.base == JIT_LIST_FRAME_POINTER)
		walk->address = frame_pointer;
	for (__u32 i = 0; i < JIT_MAX_LIST_LOADS; i++) {
		record->loaded[i] = 0;
		if (i < walk->list.nr_loads && (!i || walk->address)) {
			list_read(walk, &record->loaded[i], 8, walk->address + walk->list.loads[i]);
			walk->address = record->loaded[i];
		}
	}
	if (walk->list.stride) {
		__u64 block[2];

		list_read(walk, block, sizeof(block), record->loaded[0] + walk->list.block_at);
		walk->end = walk->address < block[0] ? 0 : block[0] + block[1] * 8;
	}
}

LIST_INLINE __u64 list_word(const struct jit_node *node, __u64 at)
{
	/* The verifier has to see that the very register is bounded. */
	asm volatile("" : "+r"(at));
	return at > JIT_NODE_BYTES - 8 ? 0 : *(const __u64 *)(node->bytes + at);
}

LIST_INLINE __u64 list_digest(const struct list_walk *walk, const __u64 *words)
{
	__u64 digest = 0;

	for (__u32 i = 0; i < JIT_FOLLOWED_BYTES / 8; i++) {
		struct jit_text text;

		if (!(walk->list.texts >> i & 1))
			continue;
		__builtin_memset(&text, 0, sizeof(text));
		list_read_text(walk, &text, words[i] + walk->list.text_start);
		digest = jit_digest(digest, &text);
	}
	return digest;
}

/* False at the list's end. */
LIST_INLINE bool list_walk__next(struct list_walk *walk, struct jit_node *node)
{
	const struct jit_frame_list *list = &walk->list;
	__u64 size = list->size, pointer;

	asm volatile("" : "+r"(size));
	if (!walk->address || size > JIT_NODE_BYTES ||
	    (list->stride && walk->address >= walk->end) ||
	    list_read(walk, node->bytes, size, walk->address + list->start))
		return false;
	node->address = walk->address;
	walk->address =
		list->stride ? node->address + list->stride : list_word(node, list->next_at);
	if (walk->address == node->address ||
	    (list->base == JIT_LIST_FRAME_POINTER && walk->address < node->address))
		walk->address = 0;
	pointer = list_word(node, list->pointer_at);
	__builtin_memset(node->followed, 0, sizeof(node->followed));
	if (pointer > 7 && (list->tags >> (pointer & 7) & 1))
		list_read(walk, node->followed, sizeof(node->followed),
			  (pointer & ~7ULL) + list->followed_start);
	node->digest = list_digest(walk, (const __u64 *)node->followed);
	return true;
}

#endif
