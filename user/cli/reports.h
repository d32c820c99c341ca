/* SPDX-License-Identifier: BSD-2-Clause */
/* The options that say which reports to write, and how. */
#ifndef JITSNOOP_CLI_REPORTS_H
#define JITSNOOP_CLI_REPORTS_H

#include <argp.h>

#include "reports/report.h"

/* Its input is a struct report_options. */
extern const struct argp reports_argp;
/* The same and more, for a struct export_options. */
extern const struct argp export_argp;

/* Ends with a usage error if two outputs have one path. The last two may be NULL. */
void reports__check_distinct(struct argp_state *state, const struct report_options *reports,
			     const char *output, const char *archive);

#endif
