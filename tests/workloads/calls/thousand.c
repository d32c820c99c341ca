// SPDX-License-Identifier: BSD-2-Clause
/*
 * Built with -fxray-instrument, it has 1,000 sleds in the functions f100 to f599. It calls each of
 * them once for every line on standard input.
 */
#include <stdio.h>

#define FIVE(each, n, a, b, c, d, e) each(n##a) each(n##b) each(n##c) each(n##d) each(n##e)
#define TEN(each, n) FIVE(each, n, 0, 1, 2, 3, 4) FIVE(each, n, 5, 6, 7, 8, 9)
#define THIRTY(each, n, a, b, c) TEN(each, n##a) TEN(each, n##b) TEN(each, n##c)
#define SIXTY(each, n) THIRTY(each, n, 0, 1, 2) THIRTY(each, n, 3, 4, 5)
#define HUNDRED(each, n) SIXTY(each, n) THIRTY(each, n, 6, 7, 8) TEN(each, n##9)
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
