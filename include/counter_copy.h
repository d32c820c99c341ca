/* SPDX-License-Identifier: BSD-2-Clause */
/* The maps through which BPF hands over a program's counters as they were when it ended. */
#ifndef JITSNOOP_COUNTER_COPY_H
#define JITSNOOP_COUNTER_COPY_H

#include "events.h"

#define MAX_COUNTED_FILES 4096
#define MAX_IMAGE_MODULES 256
#define MAX_COUNTED_MODULES 262144
#define NR_COPIED_PARTS 6

/* An instrumented file. The parts come by importance, and start relative to its first code page. */
struct counted_file {
	__u64 code_offset;
	struct code_range parts[NR_COPIED_PARTS];
};

/* One address space of a process. A slot is not reused until the loader is done with it. */
struct image_key {
	__u32 pid;
	__u16 slot;
	__u16 execs;
};

struct image {
	__u32 nr_modules; /* indices handed out so far; some may stay unused */
	__u32 forked;
	__u32 borrowed; /* the memory is its parent's, as after vfork() */
	__u32 replaced; /* an exec is past the point of no return */
	__u32 threads; /* how many there were when the first of them began to die */
	__u32 dying_threads;
};

struct module_key {
	struct image_key image;
	__u64 id; /* its index, or in `module_at` its first code page */
};

enum moment {
	AT_FORK,
	AT_END,
	NR_MOMENTS,
};

enum copy_state {
	COPY_NONE,
	COPY_MADE,
	COPY_CUT, /* there was no room for all of it */
};

/* An instrumented file as an image has mapped it. */
struct tracked_module {
	struct file_id file;
	__u64 code_start;
	__u32 unmapped;
	__u16 copies[NR_MOMENTS]; /* enum copy_state */
};

/* A page that could not be read has no entry. */
struct page_key {
	struct image_key image;
	__u32 module;
	__u32 moment;
	__u64 address;
};

/* The arguments of the program by which the loader adds a module. */
struct module_request {
	struct image_key image;
	__u64 code_start;
	struct file_id file;
};

_Static_assert(sizeof(struct module_key) == 16, "padding in struct module_key");
_Static_assert(sizeof(struct tracked_module) == 48, "padding in struct tracked_module");
_Static_assert(sizeof(struct page_key) == 24, "padding in struct page_key");
_Static_assert(sizeof(struct module_request) == 48, "padding in struct module_request");

#endif
