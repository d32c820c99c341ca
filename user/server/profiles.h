/* SPDX-License-Identifier: BSD-2-Clause */
/* The routes that read samples. Each request opens the recordings anew, and keeps nothing. */
#ifndef JITSNOOP_SERVER_PROFILES_H
#define JITSNOOP_SERVER_PROFILES_H

#include <semaphore.h>

#include "sample_log/query.h"
#include "server/request.h"

/* Queries take turns. Scrapes have their own, so that a query of a whole day holds up none. */
enum lane {
	LANE_RECENT,
	LANE_ANY_TIME,
	NR_LANES
};

struct profiles {
	/* The owner sets these. */
	patterns_t recordings;
	struct runtime_table runtimes;

	sem_t turns[NR_LANES];
	unsigned int nr_scrapes; /* that are waiting or being answered */
};

void profiles__init(struct profiles *profiles);
/* Why a recording gives no samples for now, or NULL. The caller frees it. */
char *recording__problem(const char *path, int *err);

void profiles__serve_coverage(struct profiles *profiles, struct request *request);
void profiles__serve_json(struct profiles *profiles, struct request *request);
void profiles__serve_pprof(struct profiles *profiles, struct request *request);

#endif
