// SPDX-License-Identifier: BSD-2-Clause
#include "cli/values.h"

#include <bsd/libutil.h>
#include <bsd/stdlib.h>
#include <inttypes.h>

#include "base/times.h"

uint64_t parse_number(struct argp_state *state, const char *option, const char *text, uint64_t min,
		      uint64_t max)
{
	const char *problem;
	long long value = strtonum(text, (long long)min, (long long)MIN(max, INT64_MAX), &problem);

	if (problem)
		argp_error(state,
			   "%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'",
			   option, min, max, text);
	return value;
}

uint64_t parse_seconds(struct argp_state *state, const char *option, const char *text)
{
	uint64_t duration_ns = 0;

	if (!duration__parse(text, &duration_ns))
		argp_error(
			state,
			"%s takes a positive number of seconds, or a time such as 500ms, 5m, 2h or 1d, not '%s'",
			option, text);
	return duration_ns;
}

uint64_t parse_time(struct argp_state *state, const char *option, const char *text, uint64_t now)
{
	uint64_t time_ns = 0;

	if (!time__parse(text, now, &time_ns))
		argp_error(state, "%s takes a time such as " TIME_EXAMPLES ", not '%s'", option,
			   text);
	return time_ns;
}

uint64_t parse_size(struct argp_state *state, const char *option, const char *text, uint64_t min)
{
	const char *unit = text + strspn(text, "0123456789");
	bool plain =
		!unit[0] || !unit[1] || !strcasecmp(unit + 1, "B") || !strcasecmp(unit + 1, "iB");
	uint64_t bytes = 0;

	if (unit == text || !plain || expand_number(text, &bytes) || bytes < min)
		argp_error(state,
			   "%s takes a whole size of at least %" PRIu64
			   "K, such as 500M or 2G, not '%s'",
			   option, min >> 10, text);
	return bytes;
}

const char *parse_text(struct argp_state *state, const char *option, const char *text)
{
	if (!*text)
		argp_error(state, "%s is empty", option);
	return text;
}

const char *parse_once(struct argp_state *state, const char *option, const char *earlier,
		       const char *text)
{
	if (earlier && strcmp(earlier, text) != 0)
		argp_error(state,
			   "%s is given twice, as '%s' and '%s'; run the command once for each",
			   option, earlier, text);
	return text;
}

/* Blanks are taken too, for -p "$(pgrep node)". */
void parse_pids(struct argp_state *state, const char *text, pids_t *pids)
{
	__cleanup_free char *copy = xstrdup(text);
	size_t before = pids->count;
	char *rest = copy;

	for (char *word; (word = strtok_r(rest, ", \t\r\n", &rest));)
		*vec_add(pids) = (pid_t)parse_number(state, "-p", word, 1, INT32_MAX);
	if (pids->count == before)
		argp_error(state, "-p takes a PID, and got none");
}
