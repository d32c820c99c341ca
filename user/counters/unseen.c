// SPDX-License-Identifier: BSD-2-Clause
#include "counters/unseen.h"

#include <inttypes.h>

#include "base/log.h"

#define MAX_NAMES 16

void unseen__add(struct unseen *unseen, const char *name)
{
	bool known = false;

	pthread_mutex_lock(&unseen->lock);
	unseen->runs++;
	vec_for_each(each, &unseen->names)
		known |= !strcmp(*each, name);
	if (!known && unseen->names.count < MAX_NAMES)
		*vec_add(&unseen->names) = xstrdup(name);
	else if (!known)
		unseen->has_more_names = true;
	pthread_mutex_unlock(&unseen->lock);
}

void unseen__summarize(const struct unseen *unseen)
{
	__cleanup_free char *list = NULL;

	if (!unseen->runs)
		return;
	vec_for_each(name, &unseen->names)
		free(take(list, list ? xasprintf("%s, %s", list, *name) : xstrdup(*name)));
	log_info(
		"%" PRIu64
		" run%s ended too soon to be examined (%s%s); if that is of an instrumented program, its counts are missing",
		unseen->runs, unseen->runs == 1 ? "" : "s", list,
		unseen->has_more_names ? " and others" : "");
}

void unseen__free(struct unseen *unseen)
{
	strings__free(&unseen->names);
}
