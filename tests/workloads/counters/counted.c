// SPDX-License-Identifier: BSD-2-Clause
/*
 * A server to build with LLVM's instrumentation. It takes orders from its arguments, and after a
 * "-" from standard input, and answers each with its PID.
 *
 *   work N            call work() N times
 *   threads N         start three threads that each do so, and then wait for ever
 *   busy              start three threads that call tick() for ever, and count that in ./ticks
 *   indirect N        call first() N times and second() 2N times through a pointer
 *   load PATH, unload, plugin N     a library, and calls of its plugin_work()
 *   fork              the child takes the orders from here, until it ends
 *   child N           a child calls work() N times and ends by _exit()
 *   spawn             run /bin/true in a child that borrows our memory
 *   big, hide         count in every page of BIG_COUNTERS more counters; make one unreadable
 *   pause             stop, and when continued exit with no more counted
 *   exec PATH, segv, abort, kill, _exit, exit_thread, quit
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define THREADS 3
#define PAGE 4096UL
#define NOINLINE __attribute__((noinline))

static volatile long sink;
static pthread_barrier_t worked;
static void *library;
static long *ticks;

#ifdef BIG_COUNTERS
/* No compiler would get through a program that really has this many. */
__attribute__((section("__llvm_prf_cnts"), used)) static volatile uint64_t big[BIG_COUNTERS];

static void count_big(void)
{
	for (size_t i = 0; i < BIG_COUNTERS; i += PAGE / sizeof(*big))
		big[i] += 0xb16b16b16;
}

static void hide_page(void)
{
	mprotect((void *)((uintptr_t)&big[BIG_COUNTERS / 2] & -PAGE), PAGE, PROT_NONE);
}
#endif

NOINLINE void work(long n)
{
	if (n % 3 == 0 && n % 5 == 0)
		sink++;
}

NOINLINE void never_called(void)
{
	sink--;
}

NOINLINE void tick(void)
{
	__atomic_fetch_add(ticks, 1, __ATOMIC_SEQ_CST);
}

NOINLINE void first(void)
{
	sink += 1;
}

NOINLINE void second(void)
{
	sink += 2;
}

NOINLINE void indirect(long n)
{
	static void (*volatile const callees[])(void) = { first, second, second };
	static char from[64], to[64];

	for (long i = 0; i < 3 * n; i++) {
		callees[i % 3]();
		memcpy(to, from, (size_t)(i + sink) % 8);
	}
	sink += to[0];
}

static void repeat(void (*function)(long), long n)
{
	for (long i = 0; i < n; i++)
		function(i);
}

static void *work_and_wait(void *n)
{
	repeat(work, (long)n);
	pthread_barrier_wait(&worked);
	for (;;)
		pause();
}

static void *keep_busy(void *unused)
{
	pthread_barrier_wait(&worked);
	for (;;)
		tick();
}

static void start_threads(void *(*run)(void *), long n, int at_once)
{
	for (int i = 0; i < THREADS; i += at_once) {
		pthread_barrier_init(&worked, NULL, at_once + 1);
		for (int j = 0; j < at_once; j++)
			pthread_create(&(pthread_t){ 0 }, NULL, run, (void *)n);
		pthread_barrier_wait(&worked);
		pthread_barrier_destroy(&worked);
	}
}

static void start_busy_threads(void)
{
	int fd = open("ticks", O_RDWR | O_CREAT | O_TRUNC, 0600);

	if (ftruncate(fd, sizeof(*ticks)))
		abort();
	ticks = mmap(NULL, sizeof(*ticks), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	start_threads(keep_busy, 0, THREADS);
}

__attribute__((no_profile_instrument_function)) NOINLINE static void stop_and_exit(void)
{
	raise(SIGSTOP);
	exit(0);
}

static void run_child(long n)
{
	if (!fork()) {
		repeat(work, n);
		_exit(0);
	}
	wait(NULL);
}

static void spawn(void)
{
	posix_spawn(&(pid_t){ 0 }, "/bin/true", NULL, NULL, (char *[]){ "true", NULL }, NULL);
	wait(NULL);
}

static void obey(const char *line)
{
	char order[32] = "", word[4096] = "";
	long n = sscanf(line, "%31s %4095s", order, word) == 2 ? strtol(word, NULL, 10) : 0;

	if (!strcmp(order, "work"))
		repeat(work, n);
	else if (!strcmp(order, "threads"))
		start_threads(work_and_wait, n, 1);
	else if (!strcmp(order, "busy"))
		start_busy_threads();
	else if (!strcmp(order, "indirect"))
		indirect(n);
	else if (!strcmp(order, "load"))
		library = dlopen(word, RTLD_NOW);
	else if (!strcmp(order, "unload"))
		dlclose(library);
	else if (!strcmp(order, "plugin"))
		repeat((void (*)(long))dlsym(library, "plugin_work"), n);
	else if (!strcmp(order, "fork"))
		fork() ? (void)wait(NULL) : (void)0;
	else if (!strcmp(order, "child"))
		run_child(n);
	else if (!strcmp(order, "spawn"))
		spawn();
#ifdef BIG_COUNTERS
	else if (!strcmp(order, "big"))
		count_big();
	else if (!strcmp(order, "hide"))
		hide_page();
#endif
	else if (!strcmp(order, "pause"))
		stop_and_exit();
	else if (!strcmp(order, "exec"))
		execl(word, word, "-", NULL);
	else if (!strcmp(order, "segv"))
		*(volatile long *)mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) =
			0;
	else if (!strcmp(order, "abort"))
		abort();
	else if (!strcmp(order, "kill"))
		raise(SIGKILL);
	else if (!strcmp(order, "_exit"))
		_exit(0);
	else if (!strcmp(order, "exit_thread"))
		syscall(SYS_exit, 0);
	else if (!strcmp(order, "quit"))
		exit(0);
	printf("%d\n", getpid());
	fflush(stdout);
}

int main(int argc, char **argv)
{
	char line[4200];

	for (int i = 1; i < argc; i++) {
		if (strcmp(argv[i], "-") != 0)
			obey(argv[i]);
		while (!strcmp(argv[i], "-") && fgets(line, sizeof(line), stdin))
			obey(line);
	}
	return 0;
}
