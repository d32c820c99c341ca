/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A probe cannot read a page that is not resident, such as that of a string literal which nothing
 * has touched. Reading it later is right only if it cannot have changed, so only constants are.
 */
#ifndef JITSNOOP_LATE_READS_H
#define JITSNOOP_LATE_READS_H

#include "observer/process.h"

/* Fills in what it can of the blobs that the hit's capture missed. `copies` owns their data. */
void late_reads__repair(struct process *process, struct jit_hit *hit, strings_t *copies);

#endif
