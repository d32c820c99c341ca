/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds code that was linked unobserved: its ranges from libgcc, and its names from ORC. */
#ifndef JITSNOOP_BACKFILL_H
#define JITSNOOP_BACKFILL_H

#include "runtimes/llvm/frames.h"

int backfill__walk(struct jit *jit, struct frames *frames);

#endif
