/* SPDX-License-Identifier: BSD-2-Clause */
/* The GDB JIT interface as it lies in a target, and what its probe sends. */
#ifndef JITSNOOP_GDB_JIT_H
#define JITSNOOP_GDB_JIT_H

#include <linux/types.h>

enum gdb_action {
	GDB_REGISTER = 1,
	GDB_UNREGISTER = 2,
};

struct gdb_descriptor {
	__u32 version;
	__u32 action;
	__u64 relevant_entry;
	__u64 first_entry;
};

struct gdb_entry {
	__u64 next;
	__u64 prev;
	__u64 symfile;
	__u64 symfile_size;
};

struct gdb_probe_config {
	__s64 descriptor_offset; /* from the probed function */
};

#define GDB_VALUE_ACTION 0
#define GDB_BLOB_SYMFILE 0 /* the blobs after it are the code of an ELF symfile */

#endif
