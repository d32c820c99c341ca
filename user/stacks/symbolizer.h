/* SPDX-License-Identifier: BSD-2-Clause */
/* The code map of sampled processes: caches the frames and the unwind rule of each address. */
#ifndef JITSNOOP_SYMBOLIZER_H
#define JITSNOOP_SYMBOLIZER_H

#include "stacks/code_map.h"
#include "stacks/namer.h"
#include "stacks/stack_table.h"
#include "stacks/tasks.h"
#include "target/pods.h"

struct symbolizer {
	struct code_map map;
	struct jit_source *jit;
	const struct tasks *tasks;
	struct namer namer;
	struct pods pods;
	/* The owner sets these three. Each has a cost, such as 0.1 s for the kernel's symbols. */
	struct frame_options options;
	bool names_kernel;
	bool finds_rules;
	struct cached_info *cache; /* both are of a fixed size */
	struct cached_estimates *estimates;
};

void symbolizer__init(struct symbolizer *symbolizer, struct jit_source *jit,
		      const struct tasks *tasks, struct runtime_table runtimes);
/* Marks the code at an address as sampled, as a look-up does, without reading any of it. */
void symbolizer__note(struct symbolizer *symbolizer, const struct sample_context *context,
		      uint64_t address);
/* With texts of the namer's. `cgroup` may be NULL. */
struct thread symbolizer__thread(struct symbolizer *symbolizer,
				 const struct sample_context *context, uint32_t tid,
				 const char *cgroup);
/* Leaves it as good as new, with its settings. No frame that it has given stays valid. */
void symbolizer__clear(struct symbolizer *symbolizer);

#endif
