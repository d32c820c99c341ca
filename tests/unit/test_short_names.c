// SPDX-License-Identifier: BSD-2-Clause
#include "base/util.h"
#include "reports/short_names.h"
#include "unit.h"

/* A name, and its forms. One that is left out is as the one before it. */
static const char *const cases[][1 + NR_SHORT_FORMS] = {
	{ "java.lang.String a.b.C.m(int, java.util.List[])", "a.b.C.m", "C.m", "m" },
	{ "int[] a.C.m()", "a.C.m", "C.m", "m" },
	{ "void a.b.C.<init>(int)", "a.b.C.<init>", "C.<init>" },
	{ "long App$$Lambda$14/0x00007f3c48000a08.apply(long)", "App$$Lambda$14.apply", NULL,
	  "apply" },
	{ "Interpreter: return entry points", NULL, NULL, "return entry points" },
	{ "StubRoutines (1)" },
	{ "itable stub" },

	{ "JS:*parse /app/lib/main.js:12:15", "parse main.js:12", "parse" },
	{ "JS:parse /app/main.js", "parse main.js", "parse" },
	{ "JS:^get size /my app (old)/a.js:1:2", "get size a.js:1", "get size" },
	{ "JS:~Module._load node:internal/cjs/loader:9:1", "Module._load loader:9", "Module._load",
	  "_load" },
	{ "JS:* /app/main.js:120:15", "main.js:120", NULL, ELLIPSIS ":120" },
	{ "JS:decode-7-liftoff", "decode-7-liftoff" },
	{ "Builtins_LoadIC", NULL, NULL, "LoadIC" },
	{ "RegExp:^([a-z]+[._-]?)+@example\\.com::x(y)" },
	{ "RegExp.> src: 'a.b(c)' flags: 'g'" },
	{ "RegExp.< src: 'a.b(c)' flags: ''" },

	{ "py::Cart.total:/srv/shop/cart.py", "Cart.total cart.py", "Cart.total", "total" },
	{ "py::f.<locals>.<lambda>:/a.py", "f.<locals>.<lambda> a.py", "f.<locals>.<lambda>" },
	{ "py::<module>:/srv/app.py", "<module> app.py", "app.py" },
	{ "py::<cold exit>", "<cold exit>" },
	{ "TRACE_12::app/router.lua:40", "router.lua:40", NULL, ELLIPSIS ":40" },
	{ "[JIT] total@/srv/shop/cart.rb:40", "total cart.rb:40", "total" },
	{ "block in -@@<internal:numeric>:7", "block in -@ <internal:numeric>:7", "block in -@" },
	{ "App\\Models\\Cart::total", NULL, "Cart::total", "total" },
	{ "/srv/shop/index.php", "index.php" },

	{ "v8::internal::Heap::Scavenge", NULL, "Heap::Scavenge", "Scavenge" },
	{ "std::map<int, a::B> a::C<a::D<int>, void (*)(int)>::get<a::E>(int) const", "a::C::get",
	  "C::get", "get" },
	{ "a::(anonymous namespace)::Walker::visit(a::Node*)", "a::Walker::visit", "Walker::visit",
	  "visit" },
	{ "(anonymous namespace)::helper(int) [clone .cold]", "helper" },
	{ "a::Less<int>::operator()(int, int) const", "a::Less::operator()", "Less::operator()" },
	{ "std::ostream& a::operator<< <char>(std::ostream&, char)", "a::operator<<" },
	{ "a::Ptr::operator->", NULL, "Ptr::operator->" },
	{ "operator new(unsigned long)", "operator new" },
	{ "a::run(int) const::{lambda(int)#1}::operator()(int)",
	  "a::run::{lambda(int)#1}::operator()", "run::{lambda(int)#1}::operator()" },
	{ "memcpy.part.0" },
	{ "memcpy@plt" },

	{ "core::ptr::drop_in_place<alloc::vec::Vec<u8>>", "core::ptr::drop_in_place",
	  "ptr::drop_in_place", "drop_in_place" },
	{ "<alloc::vec::Vec<T> as core::ops::Drop>::drop", "alloc::vec::Vec::drop", "Vec::drop",
	  "drop" },
	{ "app::serve::{{closure}}::h0123456789abcdef", "app::serve::{{closure}}",
	  "serve::{{closure}}" },
	{ "app::call::<fn() -> u8>", "app::call", NULL, "call" },

	{ "lists:map/2", NULL, NULL, "map/2" },
	{ "'Elixir.Shop.Cart':total/1", NULL, "Cart:total/1", "total/1" },

	{ "Shop.Work::Early(int64)", "Shop.Work::Early", "Work::Early", "Early" },
	{ "instance void [Shop] Shop.Box`1[System.__Canon]::Add(!0)[OptimizedTier1]",
	  "Shop.Box`1::Add", "Box`1::Add", "Add" },
	{ "Shop.Work::.ctor()", "Shop.Work::.ctor", "Work::.ctor" },

	{ "[jit libpcre2-8.so.0]" },
	{ "[libc.so.6]" },
	{ "a::b<(" },
	{ "" },

	{ "void a.b.C.m(int) (C.java:42)", "C.m (C.java:42)", "C.m:42", "m:42" },
	{ "JS:*f /app/a.js:1:2 (/app (old)/a.js:7)", "f (a.js:7)", "f:7" },
	{ "JS:* /app/a.js:1:2 (/app/a.js:7)", "a.js:1 (a.js:7)", "a.js:7", ELLIPSIS ":7" },
};

static void forms(void **state)
{
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		__cleanup(short_names__free) struct short_names names =
			short_names__of(cases[i][0]);
		const char *expected = cases[i][0];

		for (enum short_form form = 0; form < NR_SHORT_FORMS; form++) {
			expected = cases[i][1 + form] ?: expected;
			assert_string_equal(names.forms[form], expected);
		}
	}
}

/* Long names are cut before they get here, so any part of one must do. */
static void no_part_of_a_name_comes_to_nothing(void **state)
{
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		for (const char *start = cases[i][0]; *start; start++) {
			for (int length = 1; start[length - 1]; length++) {
				__cleanup_free char *part = xasprintf("%.*s", length, start);
				__cleanup(short_names__free) struct short_names names =
					short_names__of(part);

				for (enum short_form form = 0; form < NR_SHORT_FORMS; form++) {
					if (!*names.forms[form])
						fail_msg("nothing is left of %s", part);
				}
			}
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(forms),
		cmocka_unit_test(no_part_of_a_name_comes_to_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
