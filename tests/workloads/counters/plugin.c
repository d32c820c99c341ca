// SPDX-License-Identifier: BSD-2-Clause
/* An instrumented library for counted.c. */
static volatile long sink;

void plugin_work(long n)
{
	sink += n;
}
