/* SPDX-License-Identifier: BSD-2-Clause */
/* The sink that saves LLVM's counters. These functions log their errors, and are for one thread. */
#ifndef JITSNOOP_COUNTERS_H
#define JITSNOOP_COUNTERS_H

#include "observer/observer.h"

struct counters_options {
	uint64_t keep; /* snapshots in each history */
	uint64_t final_bytes; /* 0 for the default */
	pid_t command_pid; /* what it is about to exec is examined beforehand; 0 if there is none */
	bool delta;
	bool only_at_end;
};

struct counters;

/* Loads its BPF programs and adds the sink to the observer. It touches no file. */
int counters__new(const struct counters_options *options, struct observer *observer,
		  struct counters **result);
/* Call it before the observer starts. `dir` is claimed, and stays open. */
int counters__write_to(struct counters *counters, int dir, const char *path);
/* Asks for a snapshot of every process. Without `always`, a file that would not change is left. */
void counters__snapshot(struct counters *counters, bool always);
int counters__error(struct counters *counters);
/* Tells how to build a program, if no instrumented one has been met so far. */
void counters__warn_if_none(struct counters *counters);
/* After the observer has stopped. False if no counters were found. */
bool counters__summarize(struct counters *counters);
void counters__free(struct counters *counters);

#endif
