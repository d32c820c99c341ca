/* SPDX-License-Identifier: BSD-2-Clause */
/* Finding a program as a shell would, and writing commands for the user's shell. */
#ifndef JITSNOOP_PROGRAMS_H
#define JITSNOOP_PROGRAMS_H

#include "base/util.h"

/* Its path, in new memory, or NULL if there is none. */
char *programs__find(const char *name);
/*
 * A command for the user to run, in new memory. If they came through sudo, so must the command: our
 * files are root's. `needs_shell` says that it is more than one program and its arguments.
 */
char *programs__command(bool needs_shell, const char *format, ...) __printf(2);
/* The name or number of the user who has run us as root through sudo, or NULL. */
const char *programs__sudo_caller(void);
/* Is jitsnoop itself linked statically? It can then load no shared object. */
bool programs__is_static(void);

#endif
