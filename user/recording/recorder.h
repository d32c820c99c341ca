/* SPDX-License-Identifier: BSD-2-Clause */
/* The sink that writes a recording. These functions log their errors, and are for one thread. */
#ifndef JITSNOOP_RECORDER_H
#define JITSNOOP_RECORDER_H

#include "observer/observer.h"
#include "recording/store.h"

struct recorder;

/* Claims the folder and adds the sink to the observer. */
int recorder__new(const struct record_options *options, struct observer *observer,
		  struct recorder **result);
/*
 * For a sink that was added before the recorder, within its callback for the process: all that is
 * recorded of a live function. That is valid until the next call, or the callback's end.
 */
void recorder__read(struct recorder *recorder, struct process *process,
		    const struct function *function, struct jit_code *code);
/* Within such a callback too: own_names__find() for the process. */
const struct function *recorder__find_own(struct recorder *recorder, struct process *process,
					  uint64_t address, uint64_t time_ns);
struct store *recorder__store(struct recorder *recorder);
/* Call it once a second: a reader knows from its mark how far a recording goes. */
int recorder__tick(struct recorder *recorder);
int recorder__write_stats(struct recorder *recorder);
/* After the observer has stopped. It unlocks the folder. */
int recorder__finish(struct recorder *recorder);
void recorder__free(struct recorder *recorder);

#endif
