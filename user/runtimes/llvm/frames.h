/* SPDX-License-Identifier: BSD-2-Clause */
/* The registered frames of a process, and the functions that came and will go with each. */
#ifndef JITSNOOP_FRAMES_H
#define JITSNOOP_FRAMES_H

#include "base/hash.h"
#include "formats/fdes.h"
#include "runtimes/llvm/libgcc.h"

struct frame {
	UT_hash_handle hh;
	uint64_t address;
	uint64_t time_ns; /* of its registration, or 0 if a walk found it */
	bool awaits_libgcc; /* ORC has announced it, and is about to hand it on */
	VEC(struct jit_symbol) functions;
};

struct frames {
	struct frame *all;
	size_t nr_functions;
	addresses_t roots; /* of libgcc's own record */
	bool has_orc;
};

struct frame *frames__find(const struct frames *frames, uint64_t address);
/* Starts its record afresh. NULL if there are too many. */
struct frame *frames__add(struct frames *frames, uint64_t address, uint64_t time_ns);
/* Ends its functions too. */
void frames__remove(struct jit *jit, struct frames *frames, uint64_t address);
void frames__copy(struct frames *to, const struct frames *from);
void frames__free(struct frames *frames);

/* Has another probe, or a walk, given this range a real name? */
bool function__is_named(struct jit *jit, uint64_t start, uint64_t size);
/* Loads a function unless it is named already. It gets a placeholder if it has no name. */
void frames__load(struct jit *jit, struct frames *frames, struct frame *frame,
		  const struct jit_code *code);

#endif
