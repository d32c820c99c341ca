/* SPDX-License-Identifier: BSD-2-Clause */
/* The programs that ended before their files could be examined, and may have been instrumented. */
#ifndef JITSNOOP_COUNTERS_UNSEEN_H
#define JITSNOOP_COUNTERS_UNSEEN_H

#include <pthread.h>

#include "base/util.h"

struct unseen {
	pthread_mutex_t lock;
	uint64_t runs;
	strings_t names; /* the first few */
	bool has_more_names;
};

#define UNSEEN_NONE ((struct unseen){ .lock = PTHREAD_MUTEX_INITIALIZER })

/* From any thread. */
void unseen__add(struct unseen *unseen, const char *name);
/* Silent if there are none. */
void unseen__summarize(const struct unseen *unseen);
void unseen__free(struct unseen *unseen);

#endif
