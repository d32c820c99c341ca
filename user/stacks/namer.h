/* SPDX-License-Identifier: BSD-2-Clause */
/* Makes frames out of names: cleans and pools their texts, and tells what kind of call each is. */
#ifndef JITSNOOP_NAMER_H
#define JITSNOOP_NAMER_H

#include "base/intern.h"
#include "code/jit_source.h"
#include "formats/build_id.h"
#include "stacks/stack.h"

typedef VEC(struct frame) frames_t;

struct namer {
	struct runtime_table runtimes; /* the owner sets these two */
	bool stable_names;
	struct string_pool texts;
};

/* NULL if this program has no runtime of that name, or if the name is NULL. */
const struct jit_runtime *namer__runtime(const struct namer *namer, const char *name);
/* Its source frames' callbacks. Never NULL. */
const struct jit_frames *namer__frames(const struct namer *namer, const char *runtime);
/* A clean copy that lasts as long as the namer. */
const char *namer__text(struct namer *namer, const char *text);
/* Of a text that is the namer's: without what changes from run to run, if that is asked for. */
const char *namer__stable_name(struct namer *namer, const char *runtime, const char *name);
/* `runtime` is NULL for the kernel and for the code of binaries. */
struct frame namer__frame(struct namer *namer, const char *runtime, const char *tier,
			  const char *name);
/* The same for a call that has no code of its own. Of the call, only `tier` is required. */
struct frame namer__source_frame(struct namer *namer, const char *runtime,
				 const struct jit_source_frame *call);
void namer__set_line(struct namer *namer, struct frame *frame, const char *file, uint32_t line);
void namer__set_binary(struct namer *namer, struct frame *frame, const char *path,
		       const struct build_id *id);
void namer__free(struct namer *namer);

#endif
