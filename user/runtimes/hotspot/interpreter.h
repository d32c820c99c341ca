/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Names the interpreter's frames. A frame points to its Method, which is read some time after the
 * sample. If the class has been unloaded or redefined by then, the next class may have the very
 * same addresses. So the end of each class is probed, and a name counts only if none came in
 * between. Without the probes, it counts only if no class at all was unloaded.
 */
#ifndef JITSNOOP_HOTSPOT_INTERPRETER_H
#define JITSNOOP_HOTSPOT_INTERPRETER_H

#include "jitsnoop/frames.h"
#include "runtimes/hotspot/methods.h"
#include "runtimes/hotspot/unloads.h"

/* All zeros is a new one. */
struct interpreter {
	uint32_t size_limit; /* the owner sets it: larger methods are reported, unless it is 0 */
	struct methods methods;
	struct class_end *ends; /* by the address of the class's ConstantPoolCache */
	uint64_t last_end_ns;
	uint64_t unknown_until_ns; /* earlier ends may be missing */
	struct unloads unloads; /* without the probes, the owner reads it now and then */
	struct reader reader;
	uint64_t reader_made_ns;
};

/* `sees_ends` says that each end of a class so far has been passed on. */
int interpreter__read_frames(struct interpreter *interpreter, struct jit *jit,
			     const struct layout *layout, const struct jit_sample *sample,
			     bool sees_ends);
void interpreter__end_class(struct interpreter *interpreter, uint64_t pool_cache, uint64_t time_ns);
/* Some ends before that time may have been missed. */
void interpreter__forget(struct interpreter *interpreter, uint64_t time_ns);
void interpreter__free(struct interpreter *interpreter);

#endif
