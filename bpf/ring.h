/* SPDX-License-Identifier: BSD-2-Clause */
/* The ring buffer, each process's share of it, and the counting of what does not fit. */
#ifndef JITSNOOP_BPF_RING_H
#define JITSNOOP_BPF_RING_H

#include "scope.h"

enum urgency {
	BATCHED,
	URGENT, /* the loader is racing the target, as to attach probes */
	VITAL, /* urgent, and exempt from the budget: a start or an end */
};

static __always_inline void count_loss(struct source *src)
{
	if (!src->slot->lost_since_ns)
		src->slot->lost_since_ns = src->time_ns;
	__sync_fetch_and_add(&src->slot->lost, 1);
	__sync_fetch_and_add(&src->control->lost, 1);
}

/*
 * A process may have as much waiting as there is room left: in the backlog, and in the ring once
 * that is three quarters full. So N floods take N shares of N + 1, and one share stays free.
 *
 * This function and the next are global, which has the verifier check them once, not on each path.
 */
__noinline int within_budget(__u32 index, __u32 size)
{
	__u32 zero = 0;
	struct control *ctl = bpf_map_lookup_elem(&control, &zero);
	struct slot *slot = bpf_map_lookup_elem(&slots, &index);
	__u64 waiting, used, ring;

	if (!ctl || !slot)
		return false;
	waiting = slot->produced_bytes - slot->consumed_bytes;
	used = bpf_ringbuf_query(&events, BPF_RB_AVAIL_DATA) + size;
	ring = ctl->ring_bytes;
	if (waiting + ctl->queued_bytes > BACKLOG_BYTES || used > ring - ring / 16)
		return false;
	return used <= ring - ring / 4 || waiting < ring - used;
}

/*
 * The flag to submit a record with. Waking the reader for each event would cost more than the
 * event. While events flow, it comes round by itself.
 */
__noinline int wakeup_flag(enum urgency urgency)
{
	__u32 zero = 0;
	struct control *ctl = bpf_map_lookup_elem(&control, &zero);

	if (!ctl || (urgency == BATCHED && !ctl->reader_asleep &&
		     bpf_ringbuf_query(&events, BPF_RB_AVAIL_DATA) <= ctl->ring_bytes / 16))
		return BPF_RB_NO_WAKEUP;
	ctl->reader_asleep = 0;
	return BPF_RB_FORCE_WAKEUP;
}

/* `size` must be a constant. NULL is a loss, and has been counted. */
static __always_inline void *ring_reserve(struct source *src, __u32 size, enum urgency urgency)
{
	void *record = NULL;

	if (urgency == VITAL || within_budget(src->index, size))
		record = bpf_ringbuf_reserve(&events, size, 0);
	if (!record)
		count_loss(src);
	return record;
}

static __always_inline void ring_submit(struct source *src, struct event_header *header,
					enum event_type type, __u32 size, enum urgency urgency)
{
	header->type = type;
	header->slot = src->index;
	header->size = size;
	header->lost = src->slot->lost;
	header->pid = src->pid;
	header->tid = src->tid;
	header->time_ns = src->time_ns;
	__sync_fetch_and_add(&src->slot->produced_bytes, size);
	__sync_fetch_and_add(&src->control->queued_bytes, size);
	bpf_ringbuf_submit(header, wakeup_flag(urgency));
}

#endif
