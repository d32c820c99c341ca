// SPDX-License-Identifier: BSD-2-Clause
/* What each runtime drops from a name for `--names stable`, and what it must leave. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "runtimes/registry.h"

static const struct {
	const char *runtime, *full, *stable;
} cases[] = {
	{ "hotspot", "long A$$Lambda$14/0x00007f3c48000a08.get()", "long A$$Lambda.get()" },
	{ "hotspot", "void A$$Lambda/0x7f00.run(B$$Lambda/0x7f08)",
	  "void A$$Lambda.run(B$$Lambda)" },
	{ "hotspot", "void jdk.proxy2.$Proxy12.run()", "void jdk.proxy.$Proxy.run()" },
	{ "hotspot", "void A$1.lambda$main$0()", "void A$1.lambda$main$0()" },
	{ "v8", "JS:*parse /app/main.js:12:15", "JS:parse /app/main.js" },
	{ "llvm", "evalexpr_3_7", "evalexpr" },
	{ "llvm", "deform_12_0", "deform" },
	{ "llvm", "deform_mesh_2", "deform_mesh_2" },
	{ "julia", "julia_solve_1432", "julia_solve" },
	{ "php", "TRACE-12$Cart::total$40", "TRACE$Cart::total" },
	{ "php", "TRACE-7", "TRACE" },
	{ "php", "Cart::step2", "Cart::step2" },
	{ "ruby", "[JIT] total@/app/cart.rb:40", "total@/app/cart.rb" },
};

static void test_stable_names(void **state)
{
	__cleanup_vec runtimes_t runtimes = {};

	runtimes__add_built_in(&runtimes);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		__cleanup_free char *name = xstrdup(cases[i].full);

		vec_for_each(runtime, &runtimes) {
			if (!strcmp((*runtime)->name, cases[i].runtime))
				(*runtime)->stacks.stable_name(name);
		}
		assert_string_equal(name, cases[i].stable);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(test_stable_names) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
