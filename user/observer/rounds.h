/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * When to walk a process under --no-probes. Nothing tells when code goes, so a name holds only from
 * the walk that found it to the start of the last *round* of walks that found it again. That time
 * is the process's `confirmed_ns`, and later samples wait for the next round.
 */
#ifndef JITSNOOP_ROUNDS_H
#define JITSNOOP_ROUNDS_H

#include "base/util.h"

/* All zeros is one whose first round is due. */
struct rounds {
	uint64_t due_ns;
	uint64_t period_ns;
	uint64_t began_ns; /* of the last one */
	uint64_t rested_ns; /* none starts earlier */
	uint64_t cpu_ns; /* the process's, at the last one */
	uint64_t changes; /* how many loads and unloads there had been by then */
	bool is_awaited;
	bool has_had_one;
};

enum round_need {
	ROUND_NOT_YET,
	ROUND_NEEDLESS, /* the process has not run, so its names hold */
	ROUND_DUE,
};

/* Something points to code that has no name: new executable memory, or a sample. */
void rounds__prompt(struct rounds *rounds);
/* Makes the next one due at once, rested or not. */
void rounds__demand(struct rounds *rounds);
/* It sets `due_ns`, which is when to ask again. */
enum round_need rounds__need(struct rounds *rounds, pid_t pid, uint64_t now);
/* `changes` is how many loads and unloads there have been, and `cost_ns` our CPU time for it. */
void rounds__end(struct rounds *rounds, uint64_t changes, uint64_t cost_ns);

#endif
