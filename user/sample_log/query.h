/* SPDX-License-Identifier: BSD-2-Clause */
/* Adds up the stored samples of some recordings that lie in a window and pass a filter. */
#ifndef JITSNOOP_SAMPLE_LOG_QUERY_H
#define JITSNOOP_SAMPLE_LOG_QUERY_H

#include "reports/functions.h"
#include "sample_log/filter.h"
#include "sample_log/reader.h"

struct selection {
	patterns_t recordings;
	uint64_t since_ns, until_ns; /* by the wall clock; the second is left out. 0 is open */
};

struct query {
	struct sample_filter filter;
	struct frame_options frames;
	/* It holds the texts of the results. The owner sets its runtimes and `stable_names`. */
	struct namer namer;
	int (*check)(
		struct query *query); /* or NULL. It is called often, and its error ends a run */
	size_t max_entries; /* of the profile, in which texts count by their size; or 0 */
	bool is_quiet; /* about damage, which is still counted */

	/* Where the samples go. Each may be NULL. */
	struct profile *profile;
	struct functions *functions;
	/* With `profile`, whose stack and thread the sample has. */
	void (*on_sample)(struct query *query, const struct log_sample *sample);
};

struct query_result {
	uint64_t in_window; /* samples, before the filter */
	uint64_t selected;
	uint64_t dropped; /* by the recorder, within the window */
	uint64_t damaged_files; /* that may reach into the window; cut ones count too */
	VEC(struct time_span) covered; /* in order, with no small gaps */
};

/*
 * Logs its errors, but for those of `check` and -E2BIG at `max_entries`, and warns of damage. Free
 * `covered` afterwards. Unless the window is empty, it leaves out unfinished files outside that.
 */
int query__run(struct query *query, const struct selection *selection, enum side side,
	       struct query_result *result);
/* Says why no sample was selected, in one line that the caller frees. */
char *query__explain_none(const struct selection *selection, const struct query_result *result);
void query__free(struct query *query);

#endif
