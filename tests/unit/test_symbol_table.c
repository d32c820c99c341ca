// SPDX-License-Identifier: BSD-2-Clause
#include "base/files.h"
#include "formats/symbol_table.h"
#include "unit.h"

static char kallsyms[] = "2000 t local_alias\n"
			 "2000 T _hidden\n"
			 "2000 T first\n"
			 "2000 T second\n"
			 "1000 t lowest\n"
			 "2800 D data\n"
			 "3000 T last_of_the_kernel\n"
			 "5000 t in_module\t[one]\n"
			 "6000 t last_of_it\t[one]\n";

static void test_an_address_keeps_only_its_best_name(void **state)
{
	__cleanup_fclose FILE *file = fmemopen(kallsyms, strlen(kallsyms), "r");
	__cleanup(symbol_table__free) struct symbol_table table = {};
	uint64_t start;

	symbol_table__add_kallsyms(&table, file);
	assert_int_equal(table.symbols.count, 5);
	assert_string_equal(symbol_table__find(&table, 0x1fff, &start), "lowest");
	assert_string_equal(symbol_table__find(&table, 0x2fff, &start), "first");
	assert_int_equal(start, 0x2000);
	assert_null(symbol_table__find(&table, 0x4000, &start));
	assert_string_equal(symbol_table__find(&table, 0x5001, &start), "in_module");
	assert_true(symbol_table__has(&table, "first"));
	assert_false(symbol_table__has(&table, "second"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_an_address_keeps_only_its_best_name),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
