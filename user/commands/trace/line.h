/* SPDX-License-Identifier: BSD-2-Clause */
/* An event as `trace` prints it. Each line ends in a newline, and is the caller's to free. */
#ifndef JITSNOOP_TRACE_LINE_H
#define JITSNOOP_TRACE_LINE_H

#include "observer/process.h"

/* NULL for a change that is not an event of `trace`. */
const char *trace_line__event_name(enum change_type type);
/* The change with that event name, or -ENOENT. */
int trace_line__find_event(const char *name);

char *trace_line__json(const struct process *process, const struct change *change);
char *trace_line__text(const struct process *process, const struct change *change, bool colour);

#endif
