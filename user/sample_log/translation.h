/* SPDX-License-Identifier: BSD-2-Clause */
/* Carries the stacks and threads of one sample file over into a profile, each of them once. */
#ifndef JITSNOOP_SAMPLE_LOG_TRANSLATION_H
#define JITSNOOP_SAMPLE_LOG_TRANSLATION_H

#include "reports/profile.h"
#include "sample_log/filter.h"
#include "sample_log/reader.h"

/* What something of the file has become. */
struct translated {
	uint32_t id : 29;
	uint32_t is_known : 1;
	uint32_t is_shown : 1; /* of a location */
	uint32_t is_wanted : 1; /* by the filter */
};

typedef VEC(struct translated) translations_t;

/* The owner sets the first four. */
struct translation {
	const struct log_reader *reader;
	const struct sample_filter *filter;
	const struct frame_options *frames;
	struct profile *profile;

	translations_t locations, stacks, threads;
	VEC(uint32_t) path;
};

/* Gives the sample the profile's stack and thread. False if the filter does not want it. */
bool translation__apply(struct translation *translation, struct log_sample *sample);
void translation__free(struct translation *translation);

#endif
