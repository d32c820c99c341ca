/* SPDX-License-Identifier: BSD-2-Clause */
/* A hardware execute breakpoint on one address, in every present and future thread of a process. */
#ifndef JITSNOOP_CALLS_BREAKPOINT_H
#define JITSNOOP_CALLS_BREAKPOINT_H

#include "arch/arch.h"
#include "call_counts.h"

struct calls_bpf;

struct breakpoint {
	struct breakpoint_key key;
	VEC(int) events; /* one for each thread that it began with. None unless it is set */
	bool all_threads; /* false if threads were being started all the while that it was set */
};

/* -ENOSPC if some thread has no free slot. */
int breakpoint__set(struct breakpoint *breakpoint, struct calls_bpf *bpf, pid_t pid,
		    uint64_t address);
/* Gives the number of hits before `end_ns`, the time of an event of the process. */
uint64_t breakpoint__remove(struct breakpoint *breakpoint, struct calls_bpf *bpf, uint64_t end_ns);

#endif
