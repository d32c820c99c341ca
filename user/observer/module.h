/* SPDX-License-Identifier: BSD-2-Clause */
/* A mapped binary that holds a runtime, or that a sink wants. */
#ifndef JITSNOOP_MODULE_H
#define JITSNOOP_MODULE_H

#include "observer/catalog.h"

struct module {
	struct jit_module public;
	struct file *file;
	uint64_t code_start;
	uint64_t seen_ns;
	bool bound; /* an incidental one waits until the process has JIT code */
	bool bound_for_frames; /* meanwhile, to the runtimes that read source frames */
};

#endif
