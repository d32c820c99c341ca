// SPDX-License-Identifier: BSD-2-Clause
#include "runtimes/registry.h"

#define RUNTIME(name)                                   \
	extern const struct jit_runtime name##_runtime; \
	extern const struct jit_frames name##_frames __attribute__((weak));
#include "runtimes/registry.def"
#undef RUNTIME

struct frames_of {
	const struct jit_runtime *runtime;
	const struct jit_frames *frames;
};

/* Constant once the command line has been read. */
static VEC(struct frames_of) all_frames;

void runtimes__add(runtimes_t *runtimes, const struct jit_runtime *runtime,
		   const struct jit_frames *frames)
{
	*vec_add(runtimes) = runtime;
	if (frames)
		*vec_add(&all_frames) = (struct frames_of){ runtime, frames };
}

const struct jit_frames *runtime__frames(const struct jit_runtime *runtime)
{
	static const struct jit_frames none;

	vec_for_each(each, &all_frames) {
		if (each->runtime == runtime)
			return each->frames;
	}
	return &none;
}

void runtimes__add_built_in(runtimes_t *runtimes)
{
#define RUNTIME(name) runtimes__add(runtimes, &name##_runtime, &name##_frames);
#include "runtimes/registry.def"
#undef RUNTIME
}
