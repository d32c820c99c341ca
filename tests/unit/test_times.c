// SPDX-License-Identifier: BSD-2-Clause
#include "base/times.h"
#include "unit.h"

/* 2026-12-26 14:00:00 in Berlin. */
#define NOW 1798290000ULL
#define HOUR 3600ULL

static void assert_time(const char *text, uint64_t now, uint64_t expected_ms)
{
	uint64_t time_ns;

	assert_true(time__parse(text, now * NS_PER_SEC, &time_ns));
	assert_int_equal(time_ns, expected_ms * NS_PER_MS);
}

static void durations_are_that_long_ago(void **state)
{
	assert_time("now", NOW, NOW * 1000);
	assert_time("500ms", NOW, NOW * 1000 - 500);
	assert_time("1.5m", NOW, (NOW - 90) * 1000);
	assert_time("2d", NOW, (NOW - 48 * HOUR) * 1000);
}

static void a_time_of_day_is_the_latest_such(void **state)
{
	/* 2026-10-25 12:00:00, on a day of 25 hours. */
	const uint64_t autumn = 1792926000;

	assert_time("14:00", NOW, NOW * 1000);
	assert_time("9:30:15", NOW, (NOW - 5 * HOUR + 1815) * 1000);
	assert_time("14:00:01", NOW, (NOW - 24 * HOUR + 1) * 1000);
	assert_time("13:00", autumn, (autumn - 24 * HOUR) * 1000);
}

static void dates_are_local_unless_they_say_otherwise(void **state)
{
	assert_time("2026-12-26", 0, (NOW - 14 * HOUR) * 1000);
	assert_time("2026-12-26 14:00", 0, NOW * 1000);
	assert_time(time__format(NOW * NS_PER_SEC).text, 0, NOW * 1000);
	assert_time("2026-12-26t13:00:00.25z", 0, NOW * 1000 + 250);
	assert_time("2026-12-26T18:30:00+05:30", 0, NOW * 1000);
	assert_time("2026-12-26 14:00:00,5+0100", 0, NOW * 1000 + 500);
	assert_time("@1798290000.125", 0, NOW * 1000 + 125);
}

static void other_texts_are_refused(void **state)
{
	static const char *const texts[] = {
		"",	      "10",	    "-5m", "nanm", "5 m",  "25:00",	  "14:00 pm",
		"2026-02-30", "1969-01-01", "@",   "@-1",  "@1e9", "@99999999999"
	};
	uint64_t time_ns;

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		if (time__parse(texts[i], NOW * NS_PER_SEC, &time_ns))
			fail_msg("'%s' was taken", texts[i]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(durations_are_that_long_ago),
		cmocka_unit_test(a_time_of_day_is_the_latest_such),
		cmocka_unit_test(dates_are_local_unless_they_say_otherwise),
		cmocka_unit_test(other_texts_are_refused),
	};

	setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", true);
	tzset();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
