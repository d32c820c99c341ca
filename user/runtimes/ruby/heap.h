/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds YJIT's blocks. No list has them, so Ruby's heap is searched for their iseqs. */
#ifndef JITSNOOP_RUBY_HEAP_H
#define JITSNOOP_RUBY_HEAP_H

#include "runtimes/ruby/ruby.h"

typedef VEC(struct yjit_block) yjit_blocks_t;

/* -EPROTO if there are iseqs that YJIT has compiled, but their blocks are not where they should be.
 */
int yjit_blocks__find(yjit_blocks_t *blocks, struct jit *jit, const struct ruby_layout *layout);

#endif
