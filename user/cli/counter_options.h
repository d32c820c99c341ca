/* SPDX-License-Identifier: BSD-2-Clause */
/* The options that `counters` shares with `record --counters`. */
#ifndef JITSNOOP_COUNTER_OPTIONS_H
#define JITSNOOP_COUNTER_OPTIONS_H

#include <argp.h>

#include "counters/counters.h"

/* A child parser. Its input is a struct counters_options. */
extern const struct argp counters_argp;

#endif
