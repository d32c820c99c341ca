/* SPDX-License-Identifier: BSD-2-Clause */
/* Decides which bytes a function is stored with, and holds it back while they may still change. */
#ifndef JITSNOOP_PENDING_H
#define JITSNOOP_PENDING_H

#include "recording/life.h"

struct waiting {
	uint64_t start;
	uint64_t since_ns;
};

struct pending {
	VEC(struct waiting) functions; /* some have been stored since, or are gone */
	uint64_t held_bytes;
	uint64_t due_ns;
};

void pending__load(struct pending *pending, struct life *life, const struct change *change);
void pending__move(struct pending *pending, struct life *life, const struct change *change);
void pending__take_final_code(struct pending *pending, struct life *life,
			      const struct change *change);
/* The function is going: its memory may hold something else already. */
void pending__release(struct pending *pending, struct life *life, struct function *function);
/* `readable` says that the target's memory still holds the code. */
void pending__store_all(struct pending *pending, struct life *life, bool readable);
/* Stores the functions that are final by now. Returns when to come back, or NEVER. */
uint64_t pending__store_due(struct pending *pending, struct life *life);

#endif
