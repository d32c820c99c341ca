/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A sink that writes HEALTH_FILE: what each JIT compiles, its deoptimisations, and the state of its
 * compiler. Unlike the timeline it has the wall clock's times and no addresses, so it can be
 * shared.
 */
#ifndef JITSNOOP_HEALTH_LOG_H
#define JITSNOOP_HEALTH_LOG_H

#include "observer/observer.h"
#include "recording/store.h"

struct health_log {
	struct sink sink;
	struct store *store;
};

void health_log__add_sink(struct health_log *log, struct store *store, struct observer *observer);
/* Adds the fields of a CHANGE_DEOPT. */
void health_log__describe_deopt(json_object *line, const struct change *change);

#endif
