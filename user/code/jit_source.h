/* SPDX-License-Identifier: BSD-2-Clause */
/* Recorded JIT code, by process, address and time. A recording's resolver is one such source. */
#ifndef JITSNOOP_JIT_SOURCE_H
#define JITSNOOP_JIT_SOURCE_H

#include "code/span.h"
#include "jitsnoop/frames.h"

struct jit_source {
	struct place (*find)(struct jit_source *source, uint32_t pid, uint64_t time_ns,
			     uint64_t address);
	/* Reads the function that find() gave last. `code` is valid until the next call. */
	int (*read)(struct jit_source *source, const struct span *function, struct jit_code *code);
};

/* The runtimes whose `stacks` fields and source frames apply to recorded code. */
struct runtime_table {
	const struct jit_runtime *const *items;
	size_t count;
	const struct jit_frames *(*frames_of)(const struct jit_runtime *runtime);
};

#endif
