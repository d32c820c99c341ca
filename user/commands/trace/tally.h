/* SPDX-License-Identifier: BSD-2-Clause */
/* How often each function was compiled, for `trace --summary`. */
#ifndef JITSNOOP_TALLY_H
#define JITSNOOP_TALLY_H

#include <pthread.h>

#include "observer/process.h"

struct tally {
	pthread_mutex_t lock;
	struct tallied *functions;
	size_t bytes;
	uint64_t uncounted;
};

#define TALLY_EMPTY ((struct tally){ .lock = PTHREAD_MUTEX_INITIALIZER })

/* From any thread. */
void tally__add(struct tally *tally, pid_t pid, const struct function *function);
/* Hands the spool the `limit` functions that were compiled most often. */
void tally__print(struct tally *tally, size_t limit, bool json);
void tally__free(struct tally *tally);

#endif
