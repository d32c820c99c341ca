/* SPDX-License-Identifier: BSD-2-Clause */
/* The options by which `profile` and `export` ask for more than a perf.data. */
#ifndef JITSNOOP_REPORTS_H
#define JITSNOOP_REPORTS_H

#include <argp.h>

/* A child parser, whose input is a struct export_options. */
extern const struct argp reports_argp;

#endif
