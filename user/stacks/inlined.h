/* SPDX-License-Identifier: BSD-2-Clause */
/* Turns the frame of a compiled function into the calls that are inlined at an address in it. */
#ifndef JITSNOOP_INLINED_H
#define JITSNOOP_INLINED_H

#include "stacks/anchors.h"
#include "stacks/namer.h"

/*
 * Appends the frames of a scope and of its callers, innermost first. The last is `outer`, with its
 * line.
 */
void inlined__add_frames(frames_t *frames, struct namer *namer, const struct frame *outer,
			 const struct jit_inlining *inlining, uint32_t scope);
/* The same for an estimate. With `only_sure`, as far as both of its scopes agree. */
void inlined__add_estimate(frames_t *frames, struct namer *namer, const struct frame *outer,
			   const struct jit_inlining *inlining, const struct estimate *estimate,
			   bool only_sure);
/* False if the scope at that offset has to be estimated. */
bool inlined__find_scope(const struct jit_code *code, uint64_t offset, uint32_t *scope);

#endif
