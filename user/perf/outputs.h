/* SPDX-License-Identifier: BSD-2-Clause */
/* What an export gives besides its perf.data. These functions log their errors. */
#ifndef JITSNOOP_OUTPUTS_H
#define JITSNOOP_OUTPUTS_H

#include "perf/export.h"

/* Could all of them be written? It is better to know before sampling. */
int outputs__check(const struct export_options *options);
/* The folded stacks and the flame graph, if they are wanted. */
int outputs__write_tree(const struct export_options *options, struct call_tree *tree);
/* Tells how many JIT samples have a name, how whole the stacks are, and what to run next. */
void outputs__summarize(const struct export_options *options, const struct export_result *result);

#endif
