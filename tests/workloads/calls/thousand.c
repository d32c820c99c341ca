// SPDX-License-Identifier: BSD-2-Clause
/*
 * Built with -fxray-instrument, it has 1,000 sleds in the functions f100 to f599. It calls each of
 * them once for every line on standard input.
 */
#include <stdio.h>

#define TEN(each, n)                                                                            \
	each(n##0) each(n##1) each(n##2) each(n##3) each(n##4) each(n##5) each(n##6) each(n##7) \
		each(n##8) each(n##9)
#define HUNDRED(each, n)                                                                \
	TEN(each, n##0)                                                                 \
	TEN(each, n##1) TEN(each, n##2) TEN(each, n##3) TEN(each, n##4) TEN(each, n##5) \
		TEN(each, n##6) TEN(each, n##7) TEN(each, n##8) TEN(each, n##9)
#define ALL(each) \
	HUNDRED(each, 1) HUNDRED(each, 2) HUNDRED(each, 3) HUNDRED(each, 4) HUNDRED(each, 5)

#define DEFINE(n)                                                         \
	__attribute__((noinline, xray_always_instrument)) void f##n(void) \
	{                                                                 \
		sink = n;                                                 \
	}
#define CALL(n) f##n();

static volatile int sink;

ALL(DEFINE)

int main(void)
{
	char line[16];

	do {
		puts("done");
		fflush(stdout);
		if (!fgets(line, sizeof(line), stdin))
			return 0;
		ALL(CALL)
	} while (1);
}
