/* SPDX-License-Identifier: BSD-2-Clause */
/* Each entry and exit, as a line of JSON or a record of an XRay log. For the main thread only. */
#ifndef JITSNOOP_CALLS_STREAM_H
#define JITSNOOP_CALLS_STREAM_H

#include "calls/state.h"

/* These log their errors. */
int stream__open(struct calls *calls, struct stream **result);
int stream__drain(struct stream *stream);
/* Drains what is left, and puts the log in place. */
int stream__finish(struct stream *stream);
void stream__free(struct stream *stream);

#endif
