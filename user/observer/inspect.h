/* SPDX-License-Identifier: BSD-2-Clause */
/* Looking at processes once, by walks alone: no BPF, no probes and no threads. */
#ifndef JITSNOOP_INSPECT_H
#define JITSNOOP_INSPECT_H

#include "observer/process.h"

/* `context` was set up with no kernel. The sinks hear of a start, the code and an end. */
int inspect__process(struct context *context, pid_t pid);
/* The same for a saved image, as target.h describes it. */
int inspect__image(struct context *context, const char *folder);

#endif
