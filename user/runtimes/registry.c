// SPDX-License-Identifier: BSD-2-Clause
#include "runtimes/registry.h"

#include "arch/arch.h"

#define X86_64_RUNTIME RUNTIME
#define RUNTIME(name)                                   \
	extern const struct jit_runtime name##_runtime; \
	extern const struct jit_frames name##_frames __attribute__((weak));
#include "runtimes/registry.def"
#undef RUNTIME
#undef X86_64_RUNTIME

struct stand_in {
	struct jit_runtime runtime;
	struct jit_frames frames;
};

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

static int refuse(struct jit *jit, const struct jit_module *module)
{
	const char *name = jit_binary_name(module->binary);

	jit_describe(jit, "%s: not supported on %s", name, arch->title);
	jit_warn(jit, "the JIT in %s is not supported on %s, so its code gets region labels only",
		 name, arch->title);
	return 0;
}

/* Its stand-in never reads a target, but knows its names, for recordings that are brought here. */
static void add_for_x86_64(runtimes_t *runtimes, const struct jit_runtime *runtime,
			   const struct jit_frames *frames, struct stand_in *stand_in)
{
	if (arch == &arch_x86_64) {
		runtimes__add(runtimes, runtime, frames);
		return;
	}
	stand_in->runtime =
		(struct jit_runtime){ runtime->version, runtime->name, .detect = runtime->detect,
				      .bind = refuse, .stacks = runtime->stacks };
	stand_in->frames = frames ? *frames : (struct jit_frames){};
	stand_in->frames.read = NULL;
	runtimes__add(runtimes, &stand_in->runtime, &stand_in->frames);
}

void runtimes__add_built_in(runtimes_t *runtimes)
{
#define RUNTIME(name) runtimes__add(runtimes, &name##_runtime, &name##_frames);
#define X86_64_RUNTIME(name)                    \
	static struct stand_in name##_stand_in; \
	add_for_x86_64(runtimes, &name##_runtime, &name##_frames, &name##_stand_in);
#include "runtimes/registry.def"
#undef RUNTIME
#undef X86_64_RUNTIME
}
