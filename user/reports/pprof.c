// SPDX-License-Identifier: BSD-2-Clause
#include "reports/report.h"

void pprof__write(const struct profile *profile, FILE *out)
{
}
