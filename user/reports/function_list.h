/* SPDX-License-Identifier: BSD-2-Clause */
/* Prints a finished table of functions whose weights are nanoseconds. */
#ifndef JITSNOOP_FUNCTION_LIST_H
#define JITSNOOP_FUNCTION_LIST_H

#include "reports/functions.h"

/* With a baseline, half of the rows are for what grew and half for what shrank. */
void functions__print(const struct functions *functions, size_t max_rows, FILE *out);
void functions__print_json(const struct functions *functions, size_t max_rows, FILE *out);

#endif
