/* SPDX-License-Identifier: BSD-2-Clause */
/* What the call-counting BPF programs and the loader share. */
#ifndef JITSNOOP_CALL_COUNTS_H
#define JITSNOOP_CALL_COUNTS_H

#include <linux/types.h>

#define MAX_CALL_TOTALS 262144
#define MAX_CALL_BUCKETS 524288
#define MAX_OPEN_CALLS 131072
#define MAX_BREAKPOINTS 4096
#define BREAKPOINT_MARKS 128

/* As in XRay's sled table and in its log. */
enum sled_kind {
	SLED_ENTRY,
	SLED_EXIT,
	SLED_TAIL,
};

/* The site in a sled's cookie. Functions are numbered across all binaries. */
#define SLED_SITE(function, kind) ((function) << 2 | (kind))
#define SLED_FUNCTION(site) ((site) >> 2)
#define SLED_KIND(site) ((site)&3)

struct call_key {
	__u32 pid;
	__u32 function;
};

struct call_totals {
	__u64 calls;
	__u64 timed;
	__u64 total_ns;
	__u64 min_ns;
	__u64 max_ns;
};

/* A histogram's bucket is a time with all but its top bits cleared, so it is at most 1/16 wide. */
#define BUCKET_BITS 5

struct bucket_key {
	struct call_key call;
	__u64 floor_ns;
};

struct call_event {
	__u64 time_ns;
	__u64 duration_ns; /* 0 at an entry */
	__u64 sp;
	struct call_key call;
	__u32 tid;
	__u16 cpu;
	__u16 kind;
};

struct breakpoint_key {
	__u64 pid;
	__u64 address;
};

/*
 * The loader hears late that a function has gone, and by then other code may have run at its
 * address. So the first hit after each event of the process leaves a mark.
 */
struct breakpoint_hits {
	__u64 hits;
	__u64 produced_bytes; /* the slot's, at the last mark */
	__u64 nr_marks;
	struct {
		__u64 time_ns;
		__u64 hits_before;
	} marks[BREAKPOINT_MARKS];
};

#endif
