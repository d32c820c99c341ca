// SPDX-License-Identifier: BSD-2-Clause
#include "server/parameters.h"

#include <bsd/stdlib.h>

#include "base/times.h"
#include "server/access.h"

/* Each is tried on every thread or name. */
#define MAX_FILTERS 64
#define BASELINE "baseline-"

struct reading {
	struct parameters *parameters;
	struct request *request;
	uint64_t now_ns;
	size_t nr_filters;
};

#define refuse(reading, ...) request__refuse((reading)->request, MHD_HTTP_BAD_REQUEST, __VA_ARGS__)

static uint64_t read_number(struct reading *reading, const char *key, const char *text, int max)
{
	const char *problem;
	long long number = strtonum(text, 1, max, &problem);

	if (problem)
		refuse(reading, "%s takes a whole number from 1 to %d, not '%s'", key, max, text);
	return number;
}

static bool has_room(struct reading *reading)
{
	if (++reading->nr_filters > MAX_FILTERS)
		refuse(reading, "a request takes at most %d filters", MAX_FILTERS);
	return reading->nr_filters <= MAX_FILTERS;
}

static void read_pids(struct reading *reading, const char *text)
{
	__cleanup_free char *copy = xstrdup(text);

	for (char *rest = copy; rest && !reading->request->status && has_room(reading);)
		*vec_add(&reading->parameters->filter.pids) =
			(pid_t)read_number(reading, "pid", strsep(&rest, ","), INT32_MAX);
}

static uint64_t *find_time(struct parameters *parameters, const char *key)
{
	bool is_baseline = starts_with(key, BASELINE);
	struct selection *window = &parameters->windows[is_baseline ? SIDE_BASELINE : SIDE_CURRENT];

	key += is_baseline ? strlen(BASELINE) : 0;
	if (!strcmp(key, "since"))
		return &window->since_ns;
	return strcmp(key, "until") ? NULL : &window->until_ns;
}

static patterns_t *find_patterns(struct sample_filter *filter, const char *key)
{
	const struct {
		const char *key;
		patterns_t *patterns;
	} lists[] = { { "comm", &filter->comms },
		      { "thread", &filter->threads },
		      { "container", &filter->containers },
		      { "cgroup", &filter->cgroups },
		      { "grep", &filter->frames } };

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		if (!strcmp(key, lists[i].key))
			return lists[i].patterns;
	}
	return NULL;
}

static void read_value(struct reading *reading, const char *key, const char *value)
{
	struct parameters *parameters = reading->parameters;
	patterns_t *patterns = find_patterns(&parameters->filter, key);
	uint64_t *time_ns = find_time(parameters, key);

	if (patterns) {
		if (has_room(reading))
			*vec_add(patterns) = value;
	} else if (time_ns) {
		if (!time__parse(value, reading->now_ns, time_ns))
			refuse(reading, "%s takes a time such as " TIME_EXAMPLES ", not '%s'", key,
			       value);
		/* 0 stands for an open end. */
		*time_ns = *time_ns ?: 1;
	} else if (!strcmp(key, "pid")) {
		read_pids(reading, value);
	} else if (!strcmp(key, "seconds")) {
		/* The first counts, as in Go: scrapers add theirs after one that is configured. */
		parameters->seconds =
			parameters->seconds ?: read_number(reading, key, value, MAX_SCRAPE_SECONDS);
	} else if (strcmp(key, TOKEN_PARAMETER) != 0) {
		refuse(reading,
		       "there is no parameter '%s'; there are seconds, since, until, baseline-since, baseline-until, pid, comm, thread, container, cgroup and grep",
		       key);
	}
}

/* An empty one is as good as none, as from a form. */
static enum MHD_Result read_one(void *context, enum MHD_ValueKind kind, const char *key,
				size_t key_size, const char *value, size_t value_size)
{
	struct reading *reading = context;

	if (strlen(key) != key_size || (value && strlen(value) != value_size))
		refuse(reading, "a parameter holds a zero byte");
	else if (value && *value)
		read_value(reading, key, value);
	return reading->request->status ? MHD_NO : MHD_YES;
}

bool parameters__read(struct parameters *parameters, struct request *request)
{
	struct reading reading = { parameters, request, wall_ns() };

	*parameters = (struct parameters){};
	MHD_get_connection_values_n(request->connection, MHD_GET_ARGUMENT_KIND, read_one, &reading);
	for (enum side side = 0; side < NR_SIDES && !request->status; side++) {
		const struct selection *window = &parameters->windows[side];
		const char *prefix = side == SIDE_BASELINE ? BASELINE : "";

		if (window->until_ns && window->since_ns >= window->until_ns)
			refuse(&reading, "%ssince is %s, which is not before %suntil, %s", prefix,
			       time__format(window->since_ns).text, prefix,
			       time__format(window->until_ns).text);
	}
	return !request->status;
}
