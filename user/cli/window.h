/* SPDX-License-Identifier: BSD-2-Clause */
/* The options that choose recordings, and a time in them. */
#ifndef JITSNOOP_CLI_WINDOW_H
#define JITSNOOP_CLI_WINDOW_H

#include <argp.h>

#include "base/times.h"
#include "sample_log/query.h"

#define WINDOW_HELP "T is a time such as " TIME_EXAMPLES ". A duration is that long ago."

/* Its input is a struct selection. */
extern const struct argp window_argp;

/* One end of a window. It is never 0, which stands for an open end. */
uint64_t window__parse_end(struct argp_state *state, const char *option, const char *text);
/* Ends with a usage error if it is empty. Its options are --PREFIXsince and --PREFIXuntil. */
void window__check(struct argp_state *state, const struct selection *selection, const char *prefix);

#endif
