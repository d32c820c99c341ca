/* SPDX-License-Identifier: BSD-2-Clause */
#ifndef JITSNOOP_TERMINAL_H
#define JITSNOOP_TERMINAL_H

#include "base/util.h"

#define COLOUR_RED "\033[1;31m"
#define COLOUR_GREEN "\033[32m"
#define COLOUR_YELLOW "\033[33m"
#define COLOUR_BLUE "\033[34m"
#define COLOUR_CYAN "\033[36m"
#define COLOUR_END "\033[0m"

/* Is it a terminal that understands escape sequences? */
static inline bool terminal__is_capable(int fd)
{
	const char *type = getenv("TERM");

	return isatty(fd) && type && *type && strcmp(type, "dumb") != 0;
}

static inline bool terminal__wants_colour(int fd)
{
	const char *refusal = getenv("NO_COLOR");

	return terminal__is_capable(fd) && !(refusal && *refusal);
}

#endif
