// SPDX-License-Identifier: BSD-2-Clause
#include "base/text.h"
#include "code/regions.h"
#include "unit.h"

static void assert_cleaned(const char *given, size_t limit, const char *expected)
{
	__cleanup_free char *clean = text__clean(given, limit);
	__cleanup_free char *again = text__clean(clean, SIZE_MAX);

	assert_string_equal(clean, expected);
	assert_string_equal(again, expected);
}

static void cleaning(void **state)
{
	assert_cleaned("plain <\"text\">", 100, "plain <\"text\">");
	assert_cleaned("größe 関数", 100, "größe 関数");
	assert_cleaned("a\nb\033[0m\x7f", 100, "a\\x0ab\\x1b[0m\\x7f");
	assert_cleaned("\xc2\x9b \xff \xed\xa0\x80 \xe2", 100,
		       "\\xc2\\x9b \\xff \\xed\\xa0\\x80 \\xe2");
	assert_cleaned("\xe2\x80"
		       "\xae",
		       100, "\\xe2\\x80\\xae");
	assert_cleaned("1234", 4, "1234");
	assert_cleaned("123ö", 4, "123...");
}

static void quoting(void **state)
{
	__cleanup_free char *plain = text__quote("out/perf.data");
	__cleanup_free char *odd = text__quote("it's $HOME");

	assert_string_equal(plain, "out/perf.data");
	assert_string_equal(odd, "'it'\\''s $HOME'");
}

static void labels(void **state)
{
	char label[LABEL_BYTES];

	region__label(label, "libpcre2-8.so.0.11.2");
	assert_string_equal(label, "[jit libpcre2-8.so.0]");
	region__label(label, "python3.11");
	assert_string_equal(label, "[jit python3.11]");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(cleaning),
		cmocka_unit_test(quoting),
		cmocka_unit_test(labels),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
