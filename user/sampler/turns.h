/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The sink by which samples join the events of their process. Its worker unwinds a sample once the
 * events before it have been applied, and before any code that it may be in goes. The table of live
 * code is then as it was at the sample, and the runtimes can be called.
 */
#ifndef JITSNOOP_SAMPLER_TURNS_H
#define JITSNOOP_SAMPLER_TURNS_H

#include <pthread.h>

#include "sampler/backlog.h"

struct turns {
	struct sink sink;
	pthread_mutex_t *lock;
	struct backlog *backlog;
	/* Called with the lock held. Has the backlog take in the samples up to that time. */
	void (*catch_up)(struct turns *turns, uint64_t time_ns);
	uint64_t lives;
};

/* Once the fields between `sink` and `lives` are set. It has to come before the recorder. */
void turns__add_sink(struct turns *turns, struct observer *observer);

#endif
