/* SPDX-License-Identifier: BSD-2-Clause */
/* The parameters of a request for a profile: `report`'s windows and filters. */
#ifndef JITSNOOP_SERVER_PARAMETERS_H
#define JITSNOOP_SERVER_PARAMETERS_H

#include "sample_log/query.h"
#include "server/request.h"

#define MAX_SCRAPE_SECONDS 600

/* Its texts last as long as the request. */
struct parameters {
	struct selection windows[NR_SIDES]; /* with no recordings */
	struct sample_filter filter; /* the caller frees it */
	uint64_t seconds; /* or 0 */
};

/* If one is bad, the reply is set. */
bool parameters__read(struct parameters *parameters, struct request *request);

static inline bool parameters__give_window(const struct parameters *parameters, enum side side)
{
	return parameters->windows[side].since_ns || parameters->windows[side].until_ns;
}

#endif
