/* SPDX-License-Identifier: BSD-2-Clause */
/* Shows a sample to the runtimes of its process, and gathers the source frames that they give. */
#ifndef JITSNOOP_OBSERVER_FRAMES_H
#define JITSNOOP_OBSERVER_FRAMES_H

#include "arch/arch.h"
#include "observer/process.h"

/* One call in place of a machine frame. Its texts are offsets. */
struct read_frame {
	uint32_t index; /* of the machine frame */
	bool is_removal; /* the frame is left out, and this is no call */
	uint32_t line;
	size_t name, file, tier; /* "" stands for none */
	const char *runtime;
};

/* All zeros is an empty one. It can serve for one sample after another. */
struct frame_reading {
	/* The caller sets these two. */
	struct jit_sample sample;
	struct stack_copy stack;

	VEC(struct read_frame)
	frames; /* those of one machine frame are together, innermost first */
	bytes_t texts;
	VEC(bool) replaced; /* by machine frame */
};

/* Every hit up to `reach_ns` has been decoded. -EAGAIN if a runtime has to see later ones first. */
int frame_reading__run(struct frame_reading *reading, struct process *process, uint64_t reach_ns);
void frame_reading__free(struct frame_reading *reading);

#endif
