// SPDX-License-Identifier: BSD-2-Clause
#include "runtimes/v8/v8.h"
#include "runtimes/v8/wasm_names.h"
#include "unit.h"

static void test_stable_names(void **state)
{
	static const char *const cases[][2] = {
		{ "JS:^parse /a/b.js:10:4", "JS:parse /a/b.js" },
		{ "JS:*'parse node:fs:1:20", "JS:parse node:fs" },
		{ "JS:~parse /a/b.js:10:4", "JS:parse /a/b.js" },
		{ "JS:+ :1:20", "JS: " },
		{ "JS:o*loop a.js:1:20", "JS:loop a.js" },
		{ "LazyCompile:*parse /a/b.js:10", "JS:parse /a/b.js" },
		{ "Function:^parse /a/b.js:10", "JS:parse /a/b.js" },
		{ "JS:*parse node:fs", "JS:parse node:fs" },
		{ "JS:spin-1-liftoff", "JS:spin-1" },
		{ "JS:spin-1-turbofan", "JS:spin-1" },
		{ "RegExp:a:1:2", "RegExp:a:1:2" },
		{ "JS:", "JS:" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		__cleanup_free char *name = xstrdup(cases[i][0]);

		v8__stable_name(name);
		assert_string_equal(name, cases[i][1]);
	}
}

static void test_tiers_have_the_place_in_common(void **state)
{
	static const char *const cases[][2] = {
		{ "JS:~ a.js:1:20", "JS: a.js:1:20" },	    { "JS:^ a.js:2:20", "JS: a.js:2:20" },
		{ "JS:+'f a.js:1:2", "JS:f a.js:1:2" },	    { "JS:*f a-liftoff", "JS:f a-liftoff" },
		{ "JS:spin-1-liftoff", "JS:spin-1" },	    { "JS:spin-1-turbofan", "JS:spin-1" },
		{ "RegExp:*-liftoff", "RegExp:*-liftoff" }, { "JS:", "JS:" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		__cleanup_free char *name = xstrdup(cases[i][0]);

		v8__strip_tier(name);
		assert_string_equal(name, cases[i][1]);
	}
}

static void test_forgotten_collections_may_have_been_at_any_time(void **state)
{
	struct v8_history history = {};

	for (uint64_t i = 1; i <= V8_KEPT_COLLECTIONS + 2; i++)
		v8_history__note_collection(&history, 10 * i);
	assert_true(v8_history__may_have_collected(&history, 11, 19));
	assert_false(v8_history__may_have_collected(&history, 21, 29));
	assert_true(v8_history__may_have_collected(&history, 21, 31));
	assert_false(
		v8_history__may_have_collected(&history, 10 * V8_KEPT_COLLECTIONS + 21, NEVER));
}

static void test_a_script_is_no_younger_than_a_later_one_of_its_isolate(void **state)
{
	struct v8_history history = {};
	uint64_t start_ns = 10 * NS_PER_SEC;

	for (uint32_t i = 0; i < 5; i++)
		assert_int_equal(v8_history__note_script(&history, 1, 50 + i, start_ns + i),
				 start_ns + i);
	assert_int_equal(v8_history__note_script(&history, 1, 7, start_ns + 9), start_ns);
	assert_int_equal(v8_history__note_script(&history, 1, 52, start_ns + 9), start_ns + 4);
	assert_int_equal(v8_history__note_script(&history, 2, 7, start_ns + 9), start_ns + 9);
}

static int read_module(void *module, uint64_t offset, void *buffer, size_t size)
{
	memcpy(buffer, (const char *)module + offset, size);
	return 0;
}

/* Another custom section and the module's own name come first, and the functions are unsorted. */
static void test_wasm_names_whole_or_not_at_all(void **state)
{
	static char module[] = "\0asm\1\0\0\0"
			       "\0\5\4note"
			       "\0\25\4name\0\2\1m\1\12\2\x80\1\2hi\7\2lo";

	for (size_t size = 0; size < sizeof(module); size++) {
		__cleanup_free char *high = NULL, *low = NULL;
		__cleanup_vec bytes_t table = {};

		assert_int_equal(wasm_names__read(&table, size, read_module, module), 0);
		high = wasm_names__find(&table, 128);
		low = wasm_names__find(&table, 7);
		assert_null(wasm_names__find(&table, 8));
		assert_string_equal(high ?: "", size == sizeof(module) - 1 ? "hi" : "");
		assert_string_equal(low ?: "", size == sizeof(module) - 1 ? "lo" : "");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_stable_names),
		cmocka_unit_test(test_tiers_have_the_place_in_common),
		cmocka_unit_test(test_forgotten_collections_may_have_been_at_any_time),
		cmocka_unit_test(test_a_script_is_no_younger_than_a_later_one_of_its_isolate),
		cmocka_unit_test(test_wasm_names_whole_or_not_at_all),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
