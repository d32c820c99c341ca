// SPDX-License-Identifier: BSD-2-Clause
#include "reports/html.h"

#include "reports/report.h"

void html__write_live(FILE *out)
{
}

void html__write_data(const struct profile *profile, FILE *out)
{
}

void html__write(const struct profile *profile, FILE *out)
{
}
