/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Standard output for a command that prints while it observes. A thread of its own writes, so a
 * reader that has stalled cannot keep the run from ending. There is one for the whole program.
 */
#ifndef JITSNOOP_SPOOL_H
#define JITSNOOP_SPOOL_H

#include "cli/session.h"

/* Call it after session__open(), whose signal mask the thread needs. Logs its error. */
int spool__start(void);
/*
 * Queues whole lines, from any thread. With the queue full it waits while the reader makes
 * progress, and otherwise drops and counts them.
 */
void spool__write(const char *lines);
/* Has the reader gone, or a write failed? */
bool spool__is_closed(void);
/* From now no writer waits: the observer must be able to stop in time. */
void spool__stop_waiting(void);
/*
 * Writes what is left, for as long as the reader takes it, and then summarizes. Returns `err`, or a
 * logged error if output was lost. A reader that has gone is no error, and gets no summary.
 */
int spool__finish(struct session *session, void (*summarize)(struct session *), int err);

#endif
