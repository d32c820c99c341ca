/* SPDX-License-Identifier: BSD-2-Clause */
/* What `counters` shares with `record --counters`. */
#ifndef JITSNOOP_COMMANDS_COUNTERS_H
#define JITSNOOP_COMMANDS_COUNTERS_H

#include <argp.h>

#include "counters/counters.h"

/* A child parser. Its input is a struct counters_options. */
extern const struct argp counters_argp;

#endif
