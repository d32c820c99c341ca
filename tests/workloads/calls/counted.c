// SPDX-License-Identifier: BSD-2-Clause
/*
 * For lli. At each line on standard input, `step` is called 1,001 times by each of three threads:
 * the main one, one that has been there from the start, and a new one. Then it prints their sum.
 */
#include <pthread.h>
#include <stdio.h>

static pthread_barrier_t turn;
static _Atomic long sum;

__attribute__((noinline)) void step(long n)
{
	sum += n;
}

static void *steps(void *unused)
{
	for (long i = 0; i < 1001; i++)
		step(i);
	return NULL;
}

static void *old_thread(void *unused)
{
	for (;;) {
		pthread_barrier_wait(&turn);
		steps(NULL);
		pthread_barrier_wait(&turn);
	}
}

int main(void)
{
	pthread_t thread;
	char line[16];

	pthread_barrier_init(&turn, NULL, 2);
	pthread_create(&thread, NULL, old_thread, NULL);
	do {
		pthread_create(&thread, NULL, steps, NULL);
		pthread_barrier_wait(&turn);
		steps(NULL);
		pthread_barrier_wait(&turn);
		pthread_join(thread, NULL);
		printf("%ld\n", sum);
		fflush(NULL);
	} while (scanf("%15s", line) == 1);
	return 0;
}
