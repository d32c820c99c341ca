/* SPDX-License-Identifier: BSD-2-Clause */
/* The ring buffer, each process's share of it, and the counting of what does not fit. */
#ifndef JITSNOOP_BPF_RING_H
#define JITSNOOP_BPF_RING_H

#include "scope.h"

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, PAGE_SIZE); /* the loader sets the real size */
} events SEC(".maps");

enum urgency {
	BATCHED,
	URGENT, /* the loader is racing the target, to attach probes */
	VITAL, /* urgent, and exempt from the budget: a start or an end */
};

static __always_inline void count_loss(struct source *src)
{
	if (!src->slot->lost_since_ns)
		src->slot->lost_since_ns = src->time_ns;
	__sync_fetch_and_add(&src->slot->lost, 1);
	__sync_fetch_and_add(&src->control->lost, 1);
}

/* Under pressure, what room is left goes to the processes that have little waiting. */
static __always_inline bool within_budget(struct source *src, __u32 size)
{
	__u64 waiting = src->slot->produced_bytes - src->slot->consumed_bytes;
	__u64 used = bpf_ringbuf_query(&events, BPF_RB_AVAIL_DATA) + size;
	__u64 ring = src->control->ring_bytes;

	if (waiting > PROCESS_BUDGET_BYTES || used > ring - ring / 16)
		return false;
	if (used > ring - ring / 4 || src->control->queued_bytes > TOTAL_BUDGET_BYTES)
		return waiting < ring / 64;
	return true;
}

/* `size` must be a constant. NULL is a loss, and has been counted. */
static __always_inline void *ring_reserve(struct source *src, __u32 size, enum urgency urgency)
{
	void *record = NULL;

	if (urgency == VITAL || within_budget(src, size))
		record = bpf_ringbuf_reserve(&events, size, 0);
	if (!record)
		count_loss(src);
	return record;
}

/*
 * Waking the reader for each event would cost more than the event. While events flow, it comes
 * round by itself.
 */
static __always_inline void ring_submit(struct source *src, struct event_header *header,
					enum event_type type, __u32 size, enum urgency urgency)
{
	struct control *ctl = src->control;
	bool wake = urgency != BATCHED || ctl->reader_asleep ||
		    bpf_ringbuf_query(&events, BPF_RB_AVAIL_DATA) > ctl->ring_bytes / 16;

	header->type = type;
	header->slot = src->index;
	header->size = size;
	header->lost = src->slot->lost;
	header->pid = src->pid;
	header->tid = src->tid;
	header->time_ns = src->time_ns;
	__sync_fetch_and_add(&src->slot->produced_bytes, size);
	__sync_fetch_and_add(&ctl->queued_bytes, size);
	if (wake)
		ctl->reader_asleep = 0;
	bpf_ringbuf_submit(header, wake ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
}

#endif
