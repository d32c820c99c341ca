/* SPDX-License-Identifier: BSD-2-Clause */
/* Keeps a process's breakpoints on the JIT functions that match, as those come, move and go. */
#ifndef JITSNOOP_CALLS_FOLLOW_H
#define JITSNOOP_CALLS_FOLLOW_H

#include "calls/state.h"

void follow__change(struct calls *calls, struct process *process, const struct change *change);
/* Sets the breakpoints that the changes since the last time call for. */
void follow__settle(struct calls *calls, struct process *process);

#endif
