// SPDX-License-Identifier: BSD-2-Clause
/*
 * A JIT that does as it is told: first by its arguments, and after a "-" by lines on standard
 * input. It answers each order with one line. Functions lie in numbered places, tightly packed.
 *
 *   arena MODE         new code memory: wx (mprotect flips; the default), rwx, memfd or pkey
 *   add PLACE NAME     compile, then announce; NAME may hold %XX escapes. Answers the address
 *   early PLACE NAME   announce, then compile, as MCJIT does
 *   pending PLACE NAME announce in writable memory, and compile nothing
 *   quiet PLACE        compile and announce nothing
 *   unheard PLACE NAME add to the list, but make no call, as if that had been inlined
 *   big PLACE NAME MIB add, with an object of that size
 *   many FIRST COUNT   add fn_N in each of these places
 *   churn PLACE COUNT  add and free churn_N there, again and again
 *   free PLACE         unregister
 *   run PLACE MS       spend that much CPU time in it. Answers its result
 *   sweep COUNT LOOPS  call each function in the first places once, for that many loops
 *   flood PLACE COUNT  announce an object of that many functions again and again, for ever
 *   native MS          spend that much CPU time in native_loop()
 *   mark PATH          map that file, as a JIT does with its jitdump
 *   remap, unmap       move or remove the arena
 *   fork               the child takes the orders from here, until it quits. Answers its PID
 *   exec PROGRAM       with the argument "-"
 *   thread             the main thread ends, and another takes the orders
 *   seccomp            allow only the system calls that orders need; any other kills
 *   comm NAME, pid, now, quit
 *
 * Each compiled function returns a serial number, from 0x1001.
 */
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "jitlib.h"

#define PLACES 262144
#define ARENA_BYTES ((size_t)PLACES * FUNCTION_BYTES)
#define PAGE 4096UL

static uint8_t *arena, *writable;
static char mode[8];
static struct jit_code_entry *entries[PLACES];
static uint32_t serial = 0x1000;
static char **arguments;

static void die(const char *what)
{
	perror(what);
	exit(1);
}

static uint64_t clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

static uint8_t *map(int prot, int flags, int fd)
{
	void *memory = mmap(NULL, ARENA_BYTES, prot, flags, fd, 0);

	if (memory == MAP_FAILED)
		die("mmap");
	return memory;
}

static void make_arena(const char *wanted)
{
	snprintf(mode, sizeof(mode), "%s", wanted);
	if (!strcmp(mode, "memfd")) {
		int fd = memfd_create("testjit", MFD_CLOEXEC);

		if (ftruncate(fd, ARENA_BYTES))
			die("ftruncate");
		arena = map(PROT_READ | PROT_EXEC, MAP_SHARED, fd);
		writable = map(PROT_READ | PROT_WRITE, MAP_SHARED, fd);
		close(fd);
	} else {
		writable = arena =
			map(PROT_READ | PROT_WRITE | (strcmp(mode, "rwx") ? 0 : PROT_EXEC),
			    MAP_PRIVATE | MAP_ANONYMOUS, -1);
	}
}

static uint8_t *address_of(unsigned long place)
{
	if (!arena)
		make_arena("wx");
	return arena + place % PLACES * FUNCTION_BYTES;
}

static void protect(unsigned long place, int prot)
{
	uintptr_t page = (uintptr_t)address_of(place) & ~(PAGE - 1);

	if (!strcmp(mode, "wx") && mprotect((void *)page, PAGE, prot))
		die("mprotect");
	if (!strcmp(mode, "pkey") && syscall(SYS_pkey_mprotect, page, PAGE, prot, -1))
		die("pkey_mprotect");
}

static void announce(unsigned long place, const char *name, size_t padding)
{
	register_entry(entries[place % PLACES] = make_entry(name, address_of(place), padding));
}

static void compile(unsigned long place, const char *early_name)
{
	size_t offset = address_of(place) - arena;

	protect(place, PROT_READ | PROT_WRITE);
	if (early_name) {
		emit_function(writable + offset, 0);
		announce(place, early_name, 0);
	}
	emit_function(writable + offset, ++serial);
	protect(place, PROT_READ | PROT_EXEC);
}

static void add_numbered(unsigned long place, const char *stem, unsigned long number)
{
	char name[32];

	snprintf(name, sizeof(name), "%s_%lu", stem, number);
	compile(place, NULL);
	announce(place, name, 0);
}

static void flood(unsigned long place, unsigned long count)
{
	struct jit_code_entry *entry =
		make_entry("flood", address_of(place), count * sizeof(Elf64_Sym));
	struct object *object = (struct object *)entry->symfile;
	Elf64_Sym *symbols = (Elf64_Sym *)(entry->symfile + object->sections[2].sh_offset);

	/* The padding becomes further symbols, and the name stays where it is. */
	object->sections[1].sh_size *= count;
	object->sections[2].sh_size += (count - 1) * sizeof(*symbols);
	for (unsigned long i = 2; i <= count; i++) {
		symbols[i] = symbols[i - 1];
		symbols[i].st_value += FUNCTION_BYTES;
	}
	puts("0");
	for (register_entry(entry);; usleep(500))
		notify(entry, 1);
}

__attribute__((noinline)) uint32_t native_loop(uint64_t rounds)
{
	while (rounds--)
		__asm__ volatile("");
	return 0;
}

static inline __attribute__((always_inline)) uint32_t run(uint32_t (*function)(uint64_t),
							  unsigned long ms)
{
	uint64_t end = clock_ns(CLOCK_THREAD_CPUTIME_ID) + ms * 1000000;
	uint32_t result = function(1);

	while (ms && clock_ns(CLOCK_THREAD_CPUTIME_ID) < end)
		result = function(1000000);
	return result;
}

static char *unescape(char *text)
{
	char *out = text;

	for (const char *in = text; *in; in++) {
		if (in[0] == '%' && in[1] && in[2]) {
			*out++ = (char)strtoul((char[]){ in[1], in[2], 0 }, NULL, 16);
			in += 2;
		} else {
			*out++ = *in;
		}
	}
	*out = '\0';
	return text;
}

#define ALLOW(name) \
	BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_##name, 0, 1), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)

static void confine(void)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		ALLOW(read),
		ALLOW(write),
		ALLOW(mprotect),
		ALLOW(brk),
		ALLOW(clock_gettime),
		ALLOW(exit_group),
		BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS),
	};

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
		  &(struct sock_fprog){ sizeof(filter) / sizeof(*filter), filter }))
		die("seccomp");
}

static bool obey_code_order(const char *order, unsigned long place, char *word, const char *last)
{
	unsigned long count = strtoul(word, NULL, 0);

	if (!strcmp(order, "add") || !strcmp(order, "big")) {
		compile(place, NULL);
		announce(place, unescape(word), strtoul(last, NULL, 0) << 20);
	} else if (!strcmp(order, "early") || !strcmp(order, "quiet")) {
		compile(place, *word ? unescape(word) : NULL);
	} else if (!strcmp(order, "unheard")) {
		compile(place, NULL);
		list_entry(entries[place % PLACES] = make_entry(word, address_of(place), 0));
	} else if (!strcmp(order, "pending")) {
		protect(place, PROT_READ | PROT_WRITE);
		announce(place, word, 0);
	} else if (!strcmp(order, "flood")) {
		flood(place, count);
	} else if (!strcmp(order, "many")) {
		for (unsigned long i = place; i < place + count; i++)
			add_numbered(i, "fn", i);
	} else if (!strcmp(order, "churn")) {
		for (unsigned long i = 0; i < count; i++) {
			add_numbered(place, "churn", i);
			unregister_entry(entries[place % PLACES]);
		}
	} else if (!strcmp(order, "sweep")) {
		for (unsigned long i = 0; i < place; i++)
			((uint32_t(*)(uint64_t))address_of(i))(count);
	} else if (!strcmp(order, "free")) {
		unregister_entry(entries[place % PLACES]);
	} else {
		return false;
	}
	return true;
}

static void *serve(void *main_thread);

static uint64_t obey(const char *order, char *first, char *second, const char *third)
{
	unsigned long place = strtoul(first, NULL, 0);
	pthread_t thread;
	pid_t child;

	if (obey_code_order(order, place, second, third))
		return (uintptr_t)address_of(place);
	if (!strcmp(order, "run"))
		return run((uint32_t(*)(uint64_t))address_of(place), strtoul(second, NULL, 0));
	if (!strcmp(order, "native"))
		return run(native_loop, place);
	if (!strcmp(order, "mark"))
		return (uintptr_t)mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE,
				       open(first, O_RDONLY), 0);
	if (!strcmp(order, "now"))
		return clock_ns(CLOCK_MONOTONIC);
	if (!strcmp(order, "pid"))
		return getpid();
	if (!strcmp(order, "fork")) {
		child = fork();
		return child && waitpid(child, NULL, 0) == child ? 0 : getpid();
	}
	if (!strcmp(order, "arena"))
		make_arena(first);
	else if (!strcmp(order, "remap"))
		writable = arena =
			mremap(arena, ARENA_BYTES, ARENA_BYTES, MREMAP_MAYMOVE | MREMAP_FIXED,
			       map(PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1));
	else if (!strcmp(order, "unmap"))
		munmap(arena, ARENA_BYTES);
	else if (!strcmp(order, "comm"))
		prctl(PR_SET_NAME, unescape(first));
	else if (!strcmp(order, "seccomp"))
		confine();
	else if (!strcmp(order, "thread") &&
		 !pthread_create(&thread, NULL, serve, (void *)pthread_self()))
		syscall(SYS_exit, 0);
	else if (!strcmp(order, "quit"))
		_exit((int)place);
	else if (strcmp(order, "exec") != 0 || execl(first, first, "0", "-", NULL))
		die(order);
	return (uintptr_t)arena;
}

static char *next_order(void)
{
	static size_t capacity;
	static char *line;

	if (!*arguments)
		return NULL;
	if (strcmp(*arguments, "-") != 0)
		return *arguments++;
	return getline(&line, &capacity, stdin) < 0 ? NULL : line;
}

static void *serve(void *main_thread)
{
	if (main_thread && !pthread_join((pthread_t)main_thread, NULL))
		puts("0");
	for (char *rest; (rest = next_order());) {
		char *words[4];

		for (int i = 0; i < 4; i++)
			words[i] = strtok_r(i ? NULL : rest, " \n", &rest) ?: "";
		/* The order 0 does nothing: it is how a new program answers the exec. */
		printf("%#lx\n",
		       strcmp(words[0], "0") ? obey(words[0], words[1], words[2], words[3]) : 0);
	}
	return NULL;
}

/* The library's entry point too. */
int testjit_main(char **argv)
{
	/* Unbuffered, so that no order is read ahead of a fork or an exec. */
	setvbuf(stdin, NULL, _IONBF, 0);
	setvbuf(stdout, NULL, _IOLBF, 0);
	arguments = argv + 1;
	serve(NULL);
	_exit(0);
}

int main(int argc, char **argv)
{
	return testjit_main(argv);
}
