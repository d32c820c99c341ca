/* SPDX-License-Identifier: BSD-2-Clause */
/* The code map of sampled processes: caches the name and the unwind rule of each code address. */
#ifndef JITSNOOP_SYMBOLIZER_H
#define JITSNOOP_SYMBOLIZER_H

#include "base/intern.h"
#include "code/jit_source.h"
#include "stacks/code_map.h"
#include "stacks/tasks.h"

struct symbolizer {
	struct code_map map;
	struct jit_source *jit;
	const struct tasks *tasks;
	struct runtime_table runtimes;
	/* The owner sets these two, as both have a cost: the kernel takes 0.1 s to list its
	 * symbols. */
	bool names_kernel;
	bool finds_rules;
	struct cached_info *cache; /* of a fixed size */
	struct string_pool names;
};

void symbolizer__init(struct symbolizer *symbolizer, struct jit_source *jit,
		      const struct tasks *tasks, struct runtime_table runtimes);
/* Marks the code at an address as sampled, as a look-up does, without reading any of it. */
void symbolizer__note(struct symbolizer *symbolizer, const struct sample_context *context,
		      uint64_t address);
void symbolizer__free(struct symbolizer *symbolizer);

#endif
