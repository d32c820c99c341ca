/* SPDX-License-Identifier: BSD-2-Clause */
/* What BPF has added up for the XRay functions. */
#ifndef JITSNOOP_CALLS_TOTALS_H
#define JITSNOOP_CALLS_TOTALS_H

#include "calls/state.h"

/* Adds a row for each function that a process has called. */
void totals__read(struct calls *calls, rows_t *rows);

#endif
