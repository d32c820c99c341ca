// SPDX-License-Identifier: BSD-2-Clause
/*
 * Spends its time below the C library's frames: in a callback of qsort(), on a thread and in a
 * signal handler. Each line of input gives the milliseconds for each, and is answered with "done".
 */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define KEPT __attribute__((noinline))
#define COUNT 200

static long milliseconds;
static volatile int rounds;

KEPT static int compare_as_text(const void *a, const void *b)
{
	char first[32], second[32];

	snprintf(first, sizeof(first), "%g", *(const double *)a);
	snprintf(second, sizeof(second), "%g", *(const double *)b);
	return strtod(first, NULL) < 0 ? 0 : strcmp(first, second);
}

static long cpu_milliseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

KEPT static void sort(void)
{
	for (long end = cpu_milliseconds() + milliseconds; cpu_milliseconds() < end; rounds++) {
		double *numbers = malloc(COUNT * sizeof(*numbers));

		for (int i = 0; i < COUNT; i++)
			numbers[i] = (i * 7919 % COUNT) / 7.0;
		qsort(numbers, COUNT, sizeof(*numbers), compare_as_text);
		free(numbers);
	}
}

KEPT static void *on_thread(void *unused)
{
	sort();
	return NULL;
}

KEPT static void on_signal(int number)
{
	sort();
	rounds++;
}

int main(void)
{
	char line[32];
	pthread_t thread;

	/* It is raised, so its handler interrupts nothing. */
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = on_signal }, NULL);
	while (fgets(line, sizeof(line), stdin)) {
		milliseconds = strtol(line, NULL, 10);
		sort();
		pthread_create(&thread, NULL, on_thread, NULL);
		pthread_join(thread, NULL);
		raise(SIGUSR1);
		puts("done");
		fflush(stdout);
	}
	return 0;
}
