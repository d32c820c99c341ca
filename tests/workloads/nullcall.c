// SPDX-License-Identifier: BSD-2-Clause
/* Prints the nanoseconds of a system call that does nothing, in the best of many rounds. */
#include <stdio.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define ROUNDS 100
#define CALLS 5000

int main(void)
{
	double best = 1e9;

	for (int round = 0; round < ROUNDS; round++) {
		struct timespec start, end;
		double each;

		clock_gettime(CLOCK_MONOTONIC, &start);
		for (int i = 0; i < CALLS; i++)
			syscall(SYS_getppid);
		clock_gettime(CLOCK_MONOTONIC, &end);
		each = ((double)(end.tv_sec - start.tv_sec) * 1e9 +
			(double)(end.tv_nsec - start.tv_nsec)) /
		       CALLS;
		best = each < best ? each : best;
	}
	printf("%.1f\n", best);
	return 0;
}
