/* SPDX-License-Identifier: BSD-2-Clause */
/* One line on stderr that tells how a long step is going. Only a terminal gets it. */
#ifndef JITSNOOP_PROGRESS_H
#define JITSNOOP_PROGRESS_H

#include "base/util.h"

/* These three are for the main thread. A step that ends within half a second shows nothing. */
void progress__begin(void);
/* Cheap enough to call for each item: it draws only a few times a second. */
void progress__show(const char *format, ...) __printf(1);
void progress__end(void);

/* Makes way for a message. The caller holds stderr's lock. */
void progress__erase(void);

#endif
