/* SPDX-License-Identifier: BSD-2-Clause */
/* The two halves of the page, for a server. html__write() puts both in one file. */
#ifndef JITSNOOP_REPORTS_HTML_H
#define JITSNOOP_REPORTS_HTML_H

#include "reports/profile.h"

/* The page with no profile in it. It asks its own server for one. */
void html__write_live(FILE *out);
/* A profile with threads and times, as the JSON that the page takes. */
void html__write_data(const struct profile *profile, FILE *out);

#endif
