// SPDX-License-Identifier: BSD-2-Clause
#include "server/parameters.h"

#include <bsd/stdlib.h>

#include "base/times.h"
#include "server/access.h"

/* Each is tried on every thread or name. */
#define MAX_FILTERS 64
#define BASELINE "baseline-"

struct reading {
	struct parameters parameters;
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
		*vec_add(&reading->parameters.filter.pids) =
			(pid_t)read_number(reading, "pid", strsep(&rest, ","), INT32_MAX);
}

static bool is_time(const char *key)
{
	key += starts_with(key, BASELINE) ? strlen(BASELINE) : 0;
	return !strcmp(key, "since") || !strcmp(key, "until");
}

static void read_time(struct reading *reading, const char *key, const char *text)
{
	enum side side = starts_with(key, BASELINE) ? SIDE_BASELINE : SIDE_CURRENT;
	struct selection *window = &reading->parameters.windows[side];
	uint64_t time_ns = 0;

	if (!time__parse(text, reading->now_ns, &time_ns))
		refuse(reading, "%s takes a time such as " TIME_EXAMPLES ", not '%s'", key, text);
	/* 0 stands for an open end. */
	*(strstr(key, "since") ? &window->since_ns : &window->until_ns) = time_ns ?: 1;
}

/* False for a key of another kind. */
static bool read_pattern(struct reading *reading, const char *key, const char *text)
{
	struct sample_filter *filter = &reading->parameters.filter;
	const struct {
		const char *key;
		patterns_t *patterns;
	} lists[] = { { "comm", &filter->comms },
		      { "thread", &filter->threads },
		      { "pod", &filter->pods },
		      { "namespace", &filter->namespaces },
		      { "container", &filter->containers },
		      { "cgroup", &filter->cgroups },
		      { "grep", &filter->frames } };

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		if (strcmp(key, lists[i].key) != 0)
			continue;
		if (has_room(reading))
			*vec_add(lists[i].patterns) = text;
		return true;
	}
	return false;
}

static void read_value(struct reading *reading, const char *key, const char *value)
{
	struct parameters *parameters = &reading->parameters;

	if (is_time(key)) {
		read_time(reading, key, value);
	} else if (!strcmp(key, "pid")) {
		read_pids(reading, value);
	} else if (!strcmp(key, "seconds")) {
		/* The first counts, as in Go: scrapers add theirs after one that is configured. */
		parameters->seconds =
			parameters->seconds ?: read_number(reading, key, value, MAX_SCRAPE_SECONDS);
	} else if (!read_pattern(reading, key, value) && strcmp(key, TOKEN_PARAMETER) != 0) {
		refuse(reading,
		       "there is no parameter '%s'; there are seconds, since, until, baseline-since, baseline-until, pid, comm, thread, pod, namespace, container, cgroup and grep",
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
	struct reading reading = { .request = request, .now_ns = wall_ns() };

	MHD_get_connection_values_n(request->connection, MHD_GET_ARGUMENT_KIND, read_one, &reading);
	*parameters = reading.parameters;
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
