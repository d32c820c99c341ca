/* SPDX-License-Identifier: BSD-2-Clause */
/* The options that choose among stored samples by their threads and frames. */
#ifndef JITSNOOP_CLI_FILTERS_H
#define JITSNOOP_CLI_FILTERS_H

#include <argp.h>

/* Its input is a struct sample_filter. */
extern const struct argp filters_argp;

#endif
