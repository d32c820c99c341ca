/* SPDX-License-Identifier: BSD-2-Clause */
/* Puts the chunks of each probe hit together, and hands the hit to its runtimes. */
#ifndef JITSNOOP_HITS_H
#define JITSNOOP_HITS_H

#include "observer/process.h"

/* The hits of one process whose chunks are arriving. All zeros is none. */
struct hits {
	struct partial_hit *partial;
	size_t bytes;
};

/* These two return false if a hit has been lost. */
bool hits__add_chunk(struct hits *hits, const struct chunk_event *chunk);
bool hits__deliver(struct hits *hits, struct process *process, const struct hit_event *event);
void hits__clear(struct hits *hits);

#endif
