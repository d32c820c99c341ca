/* SPDX-License-Identifier: BSD-2-Clause */
/* The waits that have begun: each is a sample at once, and gets its length as its weight. */
#ifndef JITSNOOP_SAMPLER_WAITS_H
#define JITSNOOP_SAMPLER_WAITS_H

#include "sampler/backlog.h"

struct waits {
	struct backlog *backlog; /* the owner sets these two */
	const struct kernel *kernel;
	struct wait *by_thread;
};

/* Takes a record of SAMPLE_BLOCKED or SAMPLE_STILL_BLOCKED, with what follows it. */
void waits__begin(struct waits *waits, const struct sample_record *record);
void waits__end(struct waits *waits, uint32_t tid, uint64_t time_ns);
/* Sampling has stopped, so the waits count up to then. */
void waits__end_all(struct waits *waits, uint64_t time_ns);

#endif
