/* SPDX-License-Identifier: BSD-2-Clause */
/* C++ names, by libiberty. Its header clashes with base/util.h, and so has a file to itself. */
#ifndef JITSNOOP_DEMANGLE_H
#define JITSNOOP_DEMANGLE_H

#include <stdbool.h>

#define MAX_DEMANGLED_BYTES 8192

/* Gives `buffer`, or else the symbol itself if it is not a C++ one or its name is too long. */
const char *demangle(const char *symbol, bool with_parameters, char buffer[MAX_DEMANGLED_BYTES]);

#endif
