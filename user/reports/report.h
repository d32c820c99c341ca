/* SPDX-License-Identifier: BSD-2-Clause */
/* The formats that a profile can be written in. */
#ifndef JITSNOOP_REPORT_H
#define JITSNOOP_REPORT_H

#include "reports/profile.h"

enum report_format {
#define REPORT(option, help) REPORT_##option,
#include "reports/formats.def"
#undef REPORT
	NR_REPORT_FORMATS
};

#define REPORT(option, help) void option##__write(const struct profile *profile, FILE *out);
#include "reports/formats.def"
#undef REPORT

/* Where each format is to go, or NULL. "-" is standard output. */
struct report_paths {
	const char *of[NR_REPORT_FORMATS];
};

bool report_paths__any(const struct report_paths *paths);
bool report_paths__include(const struct report_paths *paths, const char *path);
/* Logs its errors, and then leaves the file that failed as it was. */
int reports__write(const struct report_paths *paths, struct profile *profile);

#endif
