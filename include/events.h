/* SPDX-License-Identifier: BSD-2-Clause */
/* Everything that the BPF programs and the loader share: ring records and map values. */
#ifndef JITSNOOP_EVENTS_H
#define JITSNOOP_EVENTS_H

#include "jitsnoop/capture.h"
#include "jitsnoop/frame_list.h"

#define MAX_SLOTS 16384
#define MAX_SITES 8192
#define MAX_QUIET_FILES 8192
#define MAX_ANNOUNCED 4
#define MAX_RECENT 8
#define COMM_BYTES 16
#define OWNER_BYTES 64

/* Events that user space has yet to apply, of all processes together. */
#define BACKLOG_BYTES (96U << 20)

/* A slot's `watched` bitmap has a bit per MiB of address space, wrapping around at 1 GiB. */
#define WATCH_SHIFT 20
#define WATCH_WORDS 16

enum scope_kind {
	SCOPE_PIDS,
	SCOPE_CGROUP,
	SCOPE_ALL,
};

/* The only value of the `control` map, which the loader has mapped. */
struct control {
	__u32 enabled;
	__u32 scope;
	__u32 inherit;
	__u32 self_pid;
	__u64 pidns_ino; /* 0 in the initial PID namespace */
	__u64 cgroup_id;
	__u64 ring_bytes;
	__u64 queued_bytes;
	__u64 lost;
	__u64 untracked; /* times that a process found no free slot */
	__u32 next_slot; /* slots from here on have never been used */
	__u32 reader_asleep; /* the next event must wake the reader */
};

struct code_range {
	__u64 start;
	__u64 size;
};

enum ending {
	END_NONE,
	END_SENT,
	END_LOST,
};

/* One observed process, in the `slots` map, which the loader has mapped. */
struct slot {
	/* These two outlive the process, so that a straggling event cannot unbalance them. */
	__u64 produced_bytes;
	__u64 consumed_bytes;

	__u32 pid;
	__u32 anchor_tid; /* a thread besides the main one that probes are tied to */
	__u32 exited; /* enum ending */
	__u32 execs; /* modulo 65536 */
	__u32 is_jit;
	__u32 next_announced;
	__u64 start_boottime_ns;
	__u64 lost;
	__u64 lost_since_ns; /* the first loss that the loader has not dealt with */
	__u64 failed_reads;
	__u64 exec_mprotects;
	__u64 probe_hits;
	__u64 flipped; /* the JIT memory that was last made executable, packed; 0 after an unmap */
	/* Where JIT code may lie. Other changes to non-executable memory are not reported. */
	__u64 watched[WATCH_WORDS];
	/* Code to copy again at the mprotect that makes it executable. */
	struct code_range announced[MAX_ANNOUNCED];
	/*
	 * The latest pages to be mapped or made executable, each with its thread in the low bits.
	 */
	__u64 recent[MAX_RECENT];
	__u64 next_recent;

	/* Each reported deoptimisation puts this time off, and none is while it lies too far ahead.
	 */
	__u64 deopts_until_ns;
	__u64 skipped_deopts;

	/* For the sampler: a runtime reads source frames, and what it wants copied for that. */
	__u64 reads_frames;
	struct jit_frame_list frame_list;
};

/* The inode that really holds a file's pages, which on overlayfs is not what stat() shows. */
struct file_id {
	__u64 ino;
	__u64 size;
	__u64 ctime_ns;
	__u32 dev;
	__u32 reserved;
};

/* The value of the `sites` map: what the program on one probed instruction is told. */
union site_config {
	struct jit_capture capture;
	__u64 words[JIT_PROBE_CONFIG_BYTES / 8];
};

/* A uprobe's cookie holds its site and, unless it is machine-wide, the PID it is meant for. */
#define COOKIE(pid, site) ((__u64)(pid) << 32 | (site))
#define COOKIE_PID(cookie) ((__u32)((cookie) >> 32))
#define COOKIE_SITE(cookie) ((__u32)(cookie))

/* No probe has this site: its blobs are announced code that has just become executable. */
#define SITE_FINAL_CODE 0

enum event_type {
	EVENT_START, /* task_event: came into scope other than by a fork within it */
	EVENT_FORK, /* task_event, sent as the parent's */
	EVENT_EXEC, /* task_event */
	EVENT_EXIT, /* task_event */
	EVENT_LEAVE, /* task_event: moved out of the cgroup */
	EVENT_ANCHOR_EXIT, /* task_event: the anchor or the main thread ended, and others live on */
	EVENT_MAPPINGS, /* a header alone, from the poller: it has new executable memory */
	EVENT_MMAP, /* memory_event. From here on, events may be dropped */
	EVENT_MPROTECT, /* memory_event */
	EVENT_MREMAP, /* memory_event */
	EVENT_MUNMAP, /* memory_event */
	EVENT_CHUNK, /* chunk_event */
	EVENT_HIT, /* hit_event */
};

struct event_header {
	__u16 type;
	__u16 slot;
	__u16 size; /* of the used part of the record, a multiple of 8 */
	__u16 lost; /* the low bits of the slot's count, which place each loss among the events */
	__u32 pid;
	__u32 tid;
	__u64 time_ns;
};

struct task_event {
	struct event_header header;
	__u32 child_pid;
	__u16 child_slot;
	__u16 execs;
	char comm[COMM_BYTES];
};

enum backing {
	BACKING_UNKNOWN, /* another thread held the address space's lock */
	BACKING_JIT, /* anonymous or shared */
	BACKING_FILE, /* a private file mapping: most likely ELF */
};

struct memory_event {
	struct event_header header;
	__u64 start;
	__u64 size;
	__u64 new_start; /* mremap only */
	__u64 new_size;
	/* What munmap or mremap gave up, and another thread had mapped again before it returned. */
	struct code_range reused;
	__u32 prot;
	__u32 backing;
	char owner[OWNER_BYTES]; /* file name of the code that asked for new executable memory */
};

/*
 * A piece of a blob. The chunks of a hit come before it and carry its thread and its time, which
 * serves as the sequence number.
 */
struct chunk_event {
	struct event_header header;
	__u64 address;
	__u32 blob_size;
	__u32 offset;
	__u32 blob;
	__u32 length;
	__u8 data[];
};

struct hit_event {
	struct event_header header;
	__u32 site;
	__u32 failed; /* bit N: value or blob N could not be read */
	__u64 ip;
	__u64 args[JIT_MAX_ARGS];
	__u64 values[JIT_MAX_VALUES];
};

_Static_assert(sizeof(struct control) == 72, "padding in struct control");
_Static_assert(sizeof(struct slot) == 456, "padding in struct slot");
_Static_assert(sizeof(union site_config) == JIT_PROBE_CONFIG_BYTES, "a capture outgrew its site");
_Static_assert(sizeof(struct event_header) == 24, "padding in struct event_header");
_Static_assert(sizeof(struct task_event) == 48, "padding in struct task_event");
_Static_assert(sizeof(struct memory_event) == 144, "padding in struct memory_event");
_Static_assert(sizeof(struct chunk_event) == 48, "padding in struct chunk_event");
_Static_assert(sizeof(struct hit_event) == 152, "padding in struct hit_event");

/* Tests the bits of `watched` that cover a range, and with `set` also sets them. */
static inline __attribute__((always_inline)) int slot_watch(struct slot *slot, __u64 start,
							    __u64 size, int set)
{
	__u64 first = start >> WATCH_SHIFT, last = (start + size - 1) >> WATCH_SHIFT;
	__u64 word = first / 64, mask = ~0ULL << (first % 64), found = 0;

	for (int i = 0; i <= WATCH_WORDS; i++, word++, mask = ~0ULL) {
		__u64 *bits = &slot->watched[word % WATCH_WORDS];

		if (word == last / 64)
			mask &= ~0ULL >> (63 - last % 64);
		found |= *bits & mask;
		if (set && (*bits & mask) != mask)
			__sync_fetch_and_or(bits, mask);
		if (word == last / 64)
			break;
	}
	return found != 0;
}

#endif
