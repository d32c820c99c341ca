/* SPDX-License-Identifier: BSD-2-Clause */
#ifndef JITSNOOP_CONTEXT_H
#define JITSNOOP_CONTEXT_H

#include "observer/catalog.h"
#include "observer/sink.h"

/* What all processes share. Constant once observing has begun, apart from the two times. */
struct context {
	struct kernel *kernel; /* NULL if the command only walks */
	struct catalog *catalog; /* the owner frees it */
	runtimes_t runtimes; /* borrowed */
	struct sink *sinks[MAX_SINKS];
	size_t nr_sinks;
	bool reads_frames; /* a sink shows samples to the runtimes */
	bool no_probes; /* names rest on rounds of walks alone: see rounds.h */
	uint64_t last_round_ns; /* each process is to have a round after that, or 0 */
	uint64_t stop_ns; /* when BPF stopped reporting, or 0 */
};

void context__init(struct context *context, struct kernel *kernel, const runtimes_t *runtimes);
void context__add_sink(struct context *context, struct sink *sink);

#endif
