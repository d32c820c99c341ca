// SPDX-License-Identifier: BSD-2-Clause
/*
 * Makes the kernel's hooks miss memory calls, until it is killed.
 *
 *   crowd wait      many threads wait in one call at once, which is too many for a kretprobe
 *   crowd preempt   on one CPU, a real-time thread interrupts another in the same call
 */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define THREADS 64
#define BYTES (64U << 10)

static void *map_code(void)
{
	return mmap(NULL, BYTES, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void *protect(void *pause)
{
	for (void *code = map_code();;) {
		mprotect(code, BYTES, PROT_READ);
		mprotect(code, BYTES, PROT_READ | PROT_EXEC);
		if (pause)
			usleep(2000);
	}
	return NULL;
}

/* The others wait for the address space while its pages are freed. */
static void hold_address_space(void)
{
	for (;;) {
		size_t size = 128U << 20;

		munmap(mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1,
			    0),
		       size);
	}
}

int main(int argc, char **argv)
{
	pthread_t thread;
	cpu_set_t first;

	map_code();
	puts("ready");
	fflush(stdout);
	getchar();
	if (argc > 1 && !strcmp(argv[1], "wait")) {
		for (int i = 0; i < THREADS; i++)
			pthread_create(&thread, NULL, protect, "pause");
		hold_address_space();
	}
	CPU_ZERO(&first);
	CPU_SET(0, &first);
	sched_setaffinity(0, sizeof(first), &first);
	pthread_create(&thread, NULL, protect, "pause");
	pthread_setschedparam(thread, SCHED_FIFO, &(struct sched_param){ 1 });
	protect(NULL);
}
