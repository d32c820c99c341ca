/* SPDX-License-Identifier: BSD-2-Clause */
/* The observer's counters, in Prometheus's text format. */
#ifndef JITSNOOP_PROMETHEUS_H
#define JITSNOOP_PROMETHEUS_H

#include "observer/stats.h"

void stats__print_prometheus(const struct stats *stats, FILE *stream);

#endif
