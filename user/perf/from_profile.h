/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Makes a perf.data of samples that have only names left. Every frame gets an address in a source
 * image, so perf reports and scripts them but has no code to annotate. These log their errors.
 */
#ifndef JITSNOOP_FROM_PROFILE_H
#define JITSNOOP_FROM_PROFILE_H

#include "base/files.h"
#include "reports/profile.h"

/* Its stack and its thread are a profile's. */
struct listed_sample {
	uint64_t time_ns, weight_ns;
	uint32_t thread, stack;
};

/* The samples wait in a file beside the output until all frames are known. */
struct sample_list {
	const char *output;
	struct new_file file; /* never committed */
};

int sample_list__open(struct sample_list *list, const char *output);
void sample_list__add(struct sample_list *list, const struct listed_sample *sample);
/* The profile must keep lines and threads. */
int sample_list__write(struct sample_list *list, const struct profile *profile, bool stable_names);
void sample_list__close(struct sample_list *list);

#endif
