/* SPDX-License-Identifier: BSD-2-Clause */
/* The files that a COMMAND will map, so that they can be probed before it runs. */
#ifndef JITSNOOP_NEEDED_H
#define JITSNOOP_NEEDED_H

#include "base/util.h"

/* Adds the program, or a script's interpreter, and its libraries as `user` finds them. */
void needed__list(const char *path, const char *user, strings_t *files);

#endif
