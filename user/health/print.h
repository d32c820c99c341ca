/* SPDX-License-Identifier: BSD-2-Clause */
/* Prints each process's figures, and then its findings. */
#ifndef JITSNOOP_HEALTH_PRINT_H
#define JITSNOOP_HEALTH_PRINT_H

#include "health/vitals.h"

void checkup__print(const struct checkup *checkup, FILE *out);
void checkup__print_json(const struct checkup *checkup, FILE *out);

#endif
