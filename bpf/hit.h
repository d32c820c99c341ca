/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * How a uprobe program reports: hit_begin(), any number of values and blobs, hit_end().
 *
 * Nothing here sleeps, so a page that is not resident is a failed read. Nothing uses a per-CPU
 * buffer either: uprobe programs can be preempted by one another.
 */
#ifndef JITSNOOP_BPF_HIT_H
#define JITSNOOP_BPF_HIT_H

#include "ring.h"

/* A reservation has a constant size, so chunks come in a few. */
#define CHUNK_SMALL 256U
#define CHUNK_MEDIUM 1024U
#define CHUNK_LARGE 4096U
#define CHUNK_MAX JIT_MAX_STRING_BYTES

struct hit {
	struct source src;
	__u32 site;
	__u32 failed;
	__u32 urgency; /* of its last record */
	__u32 lost; /* a chunk did not fit, so the hit is not sent */
	__u64 values[JIT_MAX_VALUES];
};

struct blob_copy {
	struct hit *hit;
	__u64 address;
	__u32 size;
	__u32 blob;
};

/* Returns what the runtime configured for this site, or NULL if the hit is out of scope. */
static __always_inline const void *hit_begin(struct hit *hit, struct pt_regs *ctx)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u64 cookie = bpf_get_attach_cookie(ctx);
	__u32 site = COOKIE_SITE(cookie);

	if (!source_identify(&hit->src, task))
		return NULL;
	/* Classic links filter by address space, which a vfork child shares with its parent. */
	if (COOKIE_PID(cookie) && COOKIE_PID(cookie) != hit->src.pid)
		return NULL;
	if (!source_lookup_or_admit(&hit->src, task))
		return NULL;
	__sync_fetch_and_add(&hit->src.slot->probe_hits, 1);
	hit->site = site;
	return bpf_map_lookup_elem(&sites, &site);
}

static __always_inline void hit_fail(struct hit *hit, __u32 index)
{
	hit->failed |= 1U << (index % JIT_MAX_BLOBS);
	__sync_fetch_and_add(&hit->src.slot->failed_reads, 1);
}

/* Room for `capacity` bytes, a constant, that the program fills in itself. */
static __always_inline struct chunk_event *chunk_reserve(struct hit *hit, __u32 capacity)
{
	struct chunk_event *chunk = ring_reserve(&hit->src, sizeof(*chunk) + capacity, BATCHED);

	if (!chunk)
		hit->lost = 1;
	return chunk;
}

static __always_inline void chunk_submit(const struct blob_copy *copy, struct chunk_event *chunk,
					 __u32 offset, __u32 length)
{
	chunk->address = copy->address;
	chunk->blob_size = copy->size;
	chunk->blob = copy->blob;
	chunk->offset = offset;
	chunk->length = length;
	ring_submit(&copy->hit->src, &chunk->header, EVENT_CHUNK,
		    sizeof(*chunk) + ((length + 7) & ~7U), BATCHED);
}

static __always_inline long copy_chunk_of(const struct blob_copy *copy, __u32 offset, __u64 length,
					  __u32 capacity)
{
	struct chunk_event *chunk = chunk_reserve(copy->hit, capacity);

	if (!chunk)
		return 1;
	barrier_var(length);
	if (length > capacity)
		length = capacity;
	if (bpf_probe_read_user(chunk->data, length, (void *)(copy->address + offset))) {
		bpf_ringbuf_discard(chunk, BPF_RB_NO_WAKEUP);
		hit_fail(copy->hit, copy->blob);
		return 1;
	}
	chunk_submit(copy, chunk, offset, length);
	return 0;
}

static long copy_chunk(__u32 n, const struct blob_copy *copy)
{
	__u32 offset = n * CHUNK_MAX, left = copy->size - offset;

	if (left <= CHUNK_SMALL)
		return copy_chunk_of(copy, offset, left, CHUNK_SMALL);
	if (left <= CHUNK_MEDIUM)
		return copy_chunk_of(copy, offset, left, CHUNK_MEDIUM);
	if (left <= CHUNK_LARGE)
		return copy_chunk_of(copy, offset, left, CHUNK_LARGE);
	return copy_chunk_of(copy, offset, left, CHUNK_MAX);
}

/* Sends `size` bytes of the target's memory as blob number `blob`. */
static __always_inline void hit_copy(struct hit *hit, __u32 blob, __u64 address, __u64 size)
{
	struct blob_copy copy = { .hit = hit, .address = address, .size = size, .blob = blob };

	if (size > JIT_MAX_BLOB_BYTES)
		hit_fail(hit, blob);
	else if (!hit->lost)
		bpf_loop((size + CHUNK_MAX - 1) / CHUNK_MAX, copy_chunk, &copy, 0);
}

/* False if the string needs more room than `capacity`, and more can be had. */
static __always_inline bool copy_string_of(struct blob_copy *copy, __u32 capacity)
{
	struct chunk_event *chunk = chunk_reserve(copy->hit, capacity);
	long length;

	if (!chunk)
		return true;
	length = bpf_probe_read_user_str(chunk->data, capacity, (void *)copy->address);
	if (length <= 0 || (length == capacity && capacity < CHUNK_MAX)) {
		bpf_ringbuf_discard(chunk, BPF_RB_NO_WAKEUP);
		if (length <= 0)
			hit_fail(copy->hit, copy->blob);
		return length <= 0;
	}
	copy->size = length;
	chunk_submit(copy, chunk, 0, length);
	return true;
}

/* Sends a string, with its NUL, as blob number `blob`. */
static __always_inline void hit_copy_string(struct hit *hit, __u32 blob, __u64 address)
{
	struct blob_copy copy = { .hit = hit, .address = address, .blob = blob };

	if (!hit->lost && !copy_string_of(&copy, CHUNK_SMALL))
		copy_string_of(&copy, CHUNK_MAX);
}

/* Sends code as it is now, and has it copied again at the mprotect that makes it executable. */
static __always_inline void hit_announce_code(struct hit *hit, __u32 blob, __u64 start, __u64 size)
{
	struct slot *slot = hit->src.slot;
	struct code_range *range = &slot->announced[slot->next_announced++ % MAX_ANNOUNCED];

	range->start = start;
	range->size = size;
	hit_copy(hit, blob, start, size);
}

/* `ctx` is NULL where there are no probe arguments to send. */
static __always_inline void hit_end(struct hit *hit, struct pt_regs *ctx)
{
	struct hit_event *event;

	if (hit->lost)
		return;
	event = ring_reserve(&hit->src, sizeof(*event), BATCHED);
	if (!event)
		return;
	event->site = hit->site;
	event->failed = hit->failed;
	if (ctx) {
		event->ip = PT_REGS_IP(ctx);
		event->args[0] = PT_REGS_PARM1(ctx);
		event->args[1] = PT_REGS_PARM2(ctx);
		event->args[2] = PT_REGS_PARM3(ctx);
		event->args[3] = PT_REGS_PARM4(ctx);
		event->args[4] = PT_REGS_PARM5(ctx);
		event->args[5] = PT_REGS_PARM6(ctx);
	}
	__builtin_memcpy(event->values, hit->values, sizeof(event->values));
	ring_submit(&hit->src, &event->header, EVENT_HIT, sizeof(*event), hit->urgency);
}

#endif
