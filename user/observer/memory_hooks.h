/* SPDX-License-Identifier: BSD-2-Clause */
/* The loader's side of memory.bpf.c: it finds hooks that work, and the calls that they miss. */
#ifndef JITSNOOP_MEMORY_HOOKS_H
#define JITSNOOP_MEMORY_HOOKS_H

#include "observer/hooks.h"

/* All zeros is one that is not attached. */
struct memory_hooks {
	struct memory_bpf *bpf;
	struct hooks hooks;
	uint64_t skipped_runs;
	uint64_t counted_ns; /* when those were last read */
	uint64_t echoed_ns; /* when the hooks were last seen to fire */
	uint64_t next_search_ns;
};

/* Gives an opened object the maps that all share. */
typedef int (*share_maps_fn)(void *context, struct bpf_object *object);
/* Takes a loss of the process in a slot. With a `pid` of 0, it may be any process's. */
typedef void (*loss_fn)(void *context, uint32_t slot, uint32_t pid, uint64_t since_ns);

/* Fails too if the hooks attach and do not fire, as with kernel.ftrace_enabled=0. */
int memory_hooks__attach(struct memory_hooks *memory, enum hook_kind kind, share_maps_fn share,
			 void *context);
/* The tracepoint never does. */
bool memory_hooks__may_miss(const struct memory_hooks *memory);
/* One thread calls it: before it passes events on, and at least once a second. */
void memory_hooks__find_losses(struct memory_hooks *memory, loss_fn lose, void *context);
void memory_hooks__free(struct memory_hooks *memory);

#endif
