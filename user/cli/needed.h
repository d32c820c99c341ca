/* SPDX-License-Identifier: BSD-2-Clause */
/* The files that a COMMAND will map, so that they can be probed before it runs. */
#ifndef JITSNOOP_NEEDED_H
#define JITSNOOP_NEEDED_H

#include "base/util.h"

/*
 * Fills an empty list with the program, or a script's interpreter, and its libraries. They are
 * searched for as glibc's loader does, but nothing is run: even `ld.so --list` runs a program's
 * DT_AUDIT library. A library that is missed is probed later, when it is mapped.
 */
void needed__list(const char *path, strings_t *files);

#endif
