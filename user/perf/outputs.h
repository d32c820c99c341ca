/* SPDX-License-Identifier: BSD-2-Clause */
/* What a command does before and after an export. These functions log their errors. */
#ifndef JITSNOOP_OUTPUTS_H
#define JITSNOOP_OUTPUTS_H

#include "perf/export.h"

/* Could all outputs be written? It is better to know before sampling. */
int outputs__check(const struct export_options *options);
/* Tells how many JIT samples have a name, how whole the stacks are, and what to run next. */
void outputs__summarize(const struct export_options *options, const struct survey_result *result);

#endif
