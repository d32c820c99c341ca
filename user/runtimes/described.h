/* SPDX-License-Identifier: BSD-2-Clause */
/* The runtime that the user describes with --probe. There is one for the whole program. */
#ifndef JITSNOOP_DESCRIBED_H
#define JITSNOOP_DESCRIBED_H

#include "runtimes/registry.h"

/* Gives NULL, or what is wrong with the description. The first one adds the runtime to the list. */
char *described__add(const char *spec, runtimes_t *runtimes);
/* Warns of each symbol that was looked for and never found. */
void described__warn_of_unused(void);

#endif
