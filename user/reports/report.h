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

/* All zeros is the default, with no report. */
struct report_options {
	const char *paths[NR_REPORT_FORMATS]; /* or NULL. "-" is standard output */
	struct frame_options frames;
	bool stable_names, full_names; /* neither is set unless it is asked for */
	bool with_lines;
};

bool reports__any(const struct report_options *options);
bool reports__go_to(const struct report_options *options, const char *path);
/* An empty profile that keeps what these reports need. */
struct profile reports__new_profile(const struct report_options *options);
/* Could the file be written? This and the next two log their errors. */
int output__check(const char *path);
int reports__check(const struct report_options *options);
/* The file that has failed is left as it was. */
int reports__write(const struct report_options *options, const struct profile *profile);

#endif
