// SPDX-License-Identifier: BSD-2-Clause
#include "base/times.h"

#include <ctype.h>

#define MIN_SECONDS 0.001
#define MAX_SECONDS 1e9
/* In 2262, as many nanoseconds as 63 bits hold. */
#define MAX_EPOCH_SECONDS (INT64_MAX / NS_PER_SEC - 1)

bool duration__parse(const char *text, uint64_t *duration_ns)
{
	static const struct {
		const char *suffix;
		double seconds;
	} units[] = { { "", 1 },   { "ms", 0.001 }, { "s", 1 },
		      { "m", 60 }, { "h", 3600 },   { "d", 86400 } };
	char *end;
	double number = strtod(text, &end), seconds = 0;

	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		if (!strcmp(end, units[i].suffix))
			seconds = number * units[i].seconds;
	}
	if (!(seconds >= MIN_SECONDS && seconds <= MAX_SECONDS))
		return false;
	*duration_ns = (uint64_t)(seconds * NS_PER_SEC);
	return true;
}

/* Gives what follows the fraction of a second, if the text begins with one. */
static const char *read_fraction(const char *text, uint64_t *fraction_ns)
{
	*fraction_ns = 0;
	if (!*text || !strchr(".,", *text) || !isdigit(text[1]))
		return text;
	for (uint64_t unit = NS_PER_SEC / 10; isdigit(*++text); unit /= 10)
		*fraction_ns += (*text - '0') * unit;
	return text;
}

static const char *read_time_of_day(const char *text, struct tm *tm, uint64_t *fraction_ns)
{
	const char *rest = strptime(text, "%H:%M:%S", tm);

	return rest ? read_fraction(rest, fraction_ns) : strptime(text, "%H:%M", tm);
}

static time_t from_local(struct tm tm)
{
	tm.tm_isdst = -1;
	return mktime(&tm);
}

/* The functions below give -1 for a text of another form. */
static time_t parse_epoch(const char *text, uint64_t *fraction_ns)
{
	char *rest;
	time_t seconds = strtoll(text, &rest, 10);

	return isdigit(*text) && !*read_fraction(rest, fraction_ns) ? seconds : -1;
}

static time_t parse_time_of_day(const char *text, time_t now, uint64_t *fraction_ns)
{
	const char *rest;
	struct tm tm;

	localtime_r(&now, &tm);
	tm.tm_sec = 0;
	rest = read_time_of_day(text, &tm, fraction_ns);
	if (!rest || *rest)
		return -1;
	tm.tm_mday -= from_local(tm) > now;
	return from_local(tm);
}

static time_t parse_date(const char *text, uint64_t *fraction_ns)
{
	struct tm tm = {}, normal;
	const char *rest = strptime(text, "%Y-%m-%d", &tm);

	normal = tm;
	timegm(&normal);
	if (rest && *rest && strchr("Tt ", *rest))
		rest = read_time_of_day(rest + 1, &tm, fraction_ns);
	if (!rest || normal.tm_mday != tm.tm_mday)
		return -1;
	if (!*rest)
		return from_local(tm);
	rest = strptime(strcmp(rest, "z") ? rest : "Z", "%z", &tm);
	normal = tm;
	return rest && !*rest ? timegm(&normal) - tm.tm_gmtoff : -1;
}

bool time__parse(const char *text, uint64_t now, uint64_t *time_ns)
{
	uint64_t ago_ns = 0, fraction_ns = 0;
	time_t seconds;

	/* A bare number could be meant in too many ways. */
	if (!strcmp(text, "now") || (strpbrk(text, "smhd") && duration__parse(text, &ago_ns))) {
		*time_ns = now - MIN(now, ago_ns);
		return true;
	}
	if (*text == '@')
		seconds = parse_epoch(text + 1, &fraction_ns);
	else if (strchr(text, '-'))
		seconds = parse_date(text, &fraction_ns);
	else
		seconds = parse_time_of_day(text, (time_t)(now / NS_PER_SEC), &fraction_ns);
	*time_ns = seconds * NS_PER_SEC + fraction_ns;
	return (uint64_t)seconds <= MAX_EPOCH_SECONDS;
}

struct time_text time__format(uint64_t time_ns)
{
	time_t seconds = (time_t)(time_ns / NS_PER_SEC);
	struct time_text result;
	struct tm tm;

	strftime(result.text, sizeof(result.text), "%F %T", localtime_r(&seconds, &tm));
	return result;
}
