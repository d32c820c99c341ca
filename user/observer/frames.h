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
	/* The caller sets these three. */
	bool no_lines;
	struct jit_sample sample;
	struct stack_copy stack;

	VEC(struct read_frame) frames; /* by ascending index, and then innermost first */
	bytes_t texts;
	VEC(bool) replaced; /* by machine frame */
};

/* Every hit up to `reach_ns` has been decoded. -EAGAIN if a runtime has to see later ones first. */
int frame_reading__run(struct frame_reading *reading, struct process *process, uint64_t reach_ns);
/* All zeros for a removal. Otherwise no text is NULL, and the tier is not empty. */
struct jit_source_frame frame_reading__call(const struct frame_reading *reading,
					    const struct read_frame *frame);
void frame_reading__free(struct frame_reading *reading);

#endif
