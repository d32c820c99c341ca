/* SPDX-License-Identifier: BSD-2-Clause */
/* /metrics: a recording's stats.prom, and the server's own counters. */
#ifndef JITSNOOP_SERVER_METRICS_H
#define JITSNOOP_SERVER_METRICS_H

#include "server/profiles.h"

#define NR_STATUSES 600

struct server_metrics {
	uint64_t replies[NR_STATUSES];
	uint64_t cut_connections;
};

void metrics__serve(const struct server_metrics *metrics, const struct profiles *profiles,
		    struct request *request);

#endif
