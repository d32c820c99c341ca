/* SPDX-License-Identifier: BSD-2-Clause */
/* Gathers pieces of code into runs of adjacent ones, so that few blobs hold them all. */
#ifndef JITSNOOP_BPF_CODE_RUNS_H
#define JITSNOOP_BPF_CODE_RUNS_H

#include "hit.h"

#define MAX_CODE_GAP 256

struct code_runs {
	__u64 start; /* of the run that is not sent yet */
	__u64 end;
	__u32 last_blob; /* blob 0 is left to the program */
};

/* A piece at address 0 sends the last run. Code that is not `final` is sent again when it is. */
static __always_inline void code_runs_add(struct code_runs *runs, struct hit *hit, __u64 start,
					  __u64 size, bool final)
{
	if (start && start - runs->end <= MAX_CODE_GAP) {
		runs->end = start + size;
		return;
	}
	if (runs->end > runs->start && runs->last_blob < JIT_MAX_BLOBS - 1) {
		if (final)
			hit_copy(hit, ++runs->last_blob, runs->start, runs->end - runs->start);
		else
			hit_announce_code(hit, ++runs->last_blob, runs->start,
					  runs->end - runs->start);
	}
	runs->start = start;
	runs->end = start + size;
}

#endif
