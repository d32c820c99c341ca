// SPDX-License-Identifier: BSD-2-Clause
/* Counts and times calls: by uprobes on XRay's sleds, and by hardware breakpoints in JIT code. */
#include "call_counts.h"
#include "scope.h"

#define MAX_EXCHANGE_TRIES 8

/*
 * A function's sleds all see the stack pointer at its return address. That pairs them across
 * recursion, and makes what an exception or a longjmp leaves behind harmless: the next entry there
 * replaces it, or it ages out.
 */
struct open_call {
	struct call_key call;
	__u64 sp;
	__u64 image; /* tells apart the programs that have had this PID */
};

const volatile bool timing;
const volatile bool streaming;

__u64 lost_counts;
__u64 lost_events;

SPARSE_MAP(call_totals, struct call_key, struct call_totals, MAX_CALL_TOTALS);
SPARSE_MAP(call_buckets, struct bucket_key, __u64, MAX_CALL_BUCKETS);
SPARSE_MAP(breakpoints, struct breakpoint_key, struct breakpoint_hits, MAX_BREAKPOINTS);

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, MAX_OPEN_CALLS);
	__type(key, struct open_call);
	__type(value, __u64);
} open_calls SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, PAGE_SIZE); /* the loader sets the real size */
} call_events SEC(".maps");

static __always_inline void *look_up_or_add(void *map, const void *key, const void *first)
{
	void *value = bpf_map_lookup_elem(map, key);

	if (value)
		return value;
	bpf_map_update_elem(map, key, first, BPF_NOEXIST);
	value = bpf_map_lookup_elem(map, key);
	if (!value)
		__sync_fetch_and_add(&lost_counts, 1);
	return value;
}

static __always_inline void move_bound(__u64 *bound, __u64 value, bool up)
{
	for (int i = 0; i < MAX_EXCHANGE_TRIES; i++) {
		__u64 old = *(volatile __u64 *)bound;

		if ((up ? old >= value : old <= value) ||
		    __sync_val_compare_and_swap(bound, old, value) == old)
			return;
	}
}

static __always_inline __u64 bucket_floor(__u64 ns)
{
	__u64 low_bits = ns >> BUCKET_BITS;

	for (int shift = 1; shift < 64; shift *= 2)
		low_bits |= low_bits >> shift;
	return ns & ~low_bits;
}

static __always_inline void add_time(struct call_totals *totals, const struct call_key *call,
				     __u64 ns)
{
	struct bucket_key key = { *call, bucket_floor(ns) };
	__u64 none = 0, *bucket = look_up_or_add(&call_buckets, &key, &none);

	if (bucket)
		__sync_fetch_and_add(bucket, 1);
	__sync_fetch_and_add(&totals->timed, 1);
	__sync_fetch_and_add(&totals->total_ns, ns);
	move_bound(&totals->min_ns, ns, false);
	move_bound(&totals->max_ns, ns, true);
}

/* False for the end of a call whose start was not seen. */
static __always_inline bool account(const struct source *src, struct call_event *event)
{
	struct open_call open = { event->call, event->sp,
				  src->slot->start_boottime_ns + src->slot->execs };
	struct call_totals first = { .min_ns = ~0ULL }, *totals;
	__u64 *entered;

	if (event->kind == SLED_ENTRY) {
		totals = look_up_or_add(&call_totals, &event->call, &first);
		if (totals)
			__sync_fetch_and_add(&totals->calls, 1);
		/* An older entry must not stay in its place. */
		if (timing && bpf_map_update_elem(&open_calls, &open, &event->time_ns, BPF_ANY))
			bpf_map_delete_elem(&open_calls, &open);
		return true;
	}
	entered = bpf_map_lookup_elem(&open_calls, &open);
	if (!entered)
		return false;
	event->duration_ns = event->time_ns - *entered;
	bpf_map_delete_elem(&open_calls, &open);
	totals = bpf_map_lookup_elem(&call_totals, &event->call);
	if (totals)
		add_time(totals, &event->call, event->duration_ns);
	return true;
}

static __always_inline int on_sled(struct pt_regs *ctx)
{
	__u64 cookie = bpf_get_attach_cookie(ctx);
	struct call_event event = {};
	struct source src = {};

	/* Classic links filter by address space, which a vfork child shares with its parent. */
	if (!source_identify(&src, bpf_get_current_task_btf()) || COOKIE_PID(cookie) != src.pid ||
	    !source_lookup(&src))
		return 0;
	event.time_ns = src.time_ns;
	event.sp = PT_REGS_SP(ctx);
	event.call = (struct call_key){ src.pid, SLED_FUNCTION(COOKIE_SITE(cookie)) };
	event.tid = src.tid;
	event.cpu = bpf_get_smp_processor_id();
	event.kind = SLED_KIND(COOKIE_SITE(cookie));
	/* The reader comes round by itself. */
	if (account(&src, &event) && streaming &&
	    bpf_ringbuf_output(&call_events, &event, sizeof(event), BPF_RB_NO_WAKEUP))
		__sync_fetch_and_add(&lost_events, 1);
	return 0;
}

/* A program is loaded for one kind of link. */
SEC("uprobe")
int sled_classic(struct pt_regs *ctx)
{
	return on_sled(ctx);
}

SEC("uprobe")
int sled_multi(struct pt_regs *ctx)
{
	return on_sled(ctx);
}

/* This context begins with the registers. Events that threads inherit have no cookie. */
SEC("perf_event")
int on_breakpoint(struct pt_regs *ctx)
{
	struct breakpoint_key key = { .address = PT_REGS_IP(ctx) };
	struct breakpoint_hits *hits;
	struct source src = {};
	__u64 before, mark;

	if (!source_identify(&src, bpf_get_current_task_btf()) || !source_lookup(&src))
		return 0;
	key.pid = src.pid;
	hits = bpf_map_lookup_elem(&breakpoints, &key);
	if (!hits)
		return 0;
	before = __sync_fetch_and_add(&hits->hits, 1);
	if (hits->produced_bytes == src.slot->produced_bytes)
		return 0;
	hits->produced_bytes = src.slot->produced_bytes;
	mark = __sync_fetch_and_add(&hits->nr_marks, 1) % BREAKPOINT_MARKS;
	hits->marks[mark].time_ns = src.time_ns;
	hits->marks[mark].hits_before = before;
	return 0;
}
