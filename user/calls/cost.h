/* SPDX-License-Identifier: BSD-2-Clause */
/* What a probe adds to a call on this machine, measured on a function of jitsnoop's own. */
#ifndef JITSNOOP_CALLS_COST_H
#define JITSNOOP_CALLS_COST_H

#include "calls/state.h"

/* In nanoseconds, or 0 if it cannot be measured. */
uint64_t cost__of_sleds(const struct calls *calls);
uint64_t cost__of_breakpoint(const struct calls *calls);

#endif
