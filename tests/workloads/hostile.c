// SPDX-License-Identifier: BSD-2-Clause
/*
 * hostile KIND: a JIT that lies. It misbehaves once before it prints a line, so that a walk meets
 * it, and again for each line that it reads, so that the probes do.
 */
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "jitlib.h"

#define PAGE 4096UL
#define RWX (PROT_READ | PROT_WRITE | PROT_EXEC)

static uint8_t *code;

static void *map(size_t size, int prot)
{
	return mmap(NULL, size, prot, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

static struct jit_code_entry *honest_entry(void)
{
	return make_entry("honest", code, 0);
}

static void cyclic(void)
{
	struct jit_code_entry *last = honest_entry();

	register_entry(last);
	register_entry(honest_entry());
	last->next = __jit_debug_descriptor.first;
}

/* Each word points to the one after it, so that the list goes on for a long way. */
static void endless(void)
{
	size_t count = 3000000;
	void **words = calloc(count + 4, sizeof(*words));

	for (size_t i = 0; i < count; i++)
		words[i] = &words[i + 1];
	__jit_debug_descriptor.first = (void *)words;
	notify((void *)words, 1);
}

static void huge_length(void)
{
	struct jit_code_entry *entry = honest_entry();

	entry->size = 1ULL << 60;
	register_entry(entry);
}

/* Each byte of a sound object in turn gets a wild value. */
static void corrupt(void)
{
	for (size_t i = SELFMAG; i < sizeof(struct object); i++) {
		struct jit_code_entry *entry = honest_entry();

		entry->symfile[i] = (char)(i % 2 ? 0xff : 0x7f);
		register_entry(entry);
	}
}

static void long_name(void)
{
	char *name = calloc(1, (1 << 20) + 1);

	memset(name, 'n', 1 << 20);
	register_entry(make_entry(name, code, 0));
	free(name);
}

static void claim(uint64_t size)
{
	struct jit_code_entry *entry = make_entry("giant", map(size, RWX), 0);
	struct object *object = (void *)entry->symfile;

	object->sections[1].sh_size = object->symbols[1].st_size = size;
	register_entry(entry);
}

/* Functions that are past the limit, and just within it. */
static void giant(void)
{
	claim(1ULL << 40);
	claim(200 << 20);
}

static void *unmap_and_scribble(void *argument)
{
	struct jit_code_entry *entry = argument, *sound = honest_entry();

	for (;;) {
		memcpy(entry->symfile, sound->symfile, sound->size);
		usleep(50);
		memset(entry->symfile + sizeof(Elf64_Ehdr), 0xff, PAGE - sizeof(Elf64_Ehdr));
		mprotect(entry->symfile, PAGE, PROT_NONE);
		usleep(50);
		if (mmap(entry->symfile, PAGE, PROT_READ | PROT_WRITE,
			 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED)
			return NULL;
	}
}

static void changing(void)
{
	static struct jit_code_entry entry;
	pthread_t thread;

	if (!entry.symfile) {
		entry = (struct jit_code_entry){ .symfile = map(PAGE, PROT_READ | PROT_WRITE),
						 .size = PAGE };
		register_entry(&entry);
		pthread_create(&thread, NULL, unmap_and_scribble, &entry);
	}
	for (int i = 0; i < 20000; i++)
		notify(&entry, 1);
}

/* Whoever waits for this page waits for ever. */
static void *page_that_never_comes(int prot)
{
	int fd = (int)syscall(SYS_userfaultfd, O_CLOEXEC);
	void *page = map(PAGE, prot);
	struct uffdio_register range = { { (uintptr_t)page, PAGE }, UFFDIO_REGISTER_MODE_MISSING };

	if (ioctl(fd, UFFDIO_API, &(struct uffdio_api){ .api = UFFD_API }) ||
	    ioctl(fd, UFFDIO_REGISTER, &range)) {
		perror("userfaultfd");
		exit(1);
	}
	return page;
}

static void stalled(void)
{
	struct jit_code_entry *entry = honest_entry();

	entry->symfile = page_that_never_comes(PROT_READ);
	register_entry(entry);
	register_entry(make_entry("stalled_code", page_that_never_comes(RWX), 0));
}

static void flood(void)
{
	for (int i = 0; i < 400000; i++)
		mprotect(code, PAGE, i % 2 ? RWX : PROT_READ);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*act)(void);
	} kinds[] = {
		{ "cyclic", cyclic },	  { "endless", endless }, { "huge_length", huge_length },
		{ "corrupt", corrupt },	  { "giant", giant },	  { "long_name", long_name },
		{ "changing", changing }, { "stalled", stalled }, { "flood", flood },
	};
	char line[16];

	code = map(PAGE, RWX);
	emit_function(code, 0);
	for (size_t i = 0; argc == 2 && i < sizeof(kinds) / sizeof(*kinds); i++) {
		if (strcmp(argv[1], kinds[i].name) != 0)
			continue;
		do
			kinds[i].act();
		while (write(STDOUT_FILENO, "done\n", 5) > 0 && fgets(line, sizeof(line), stdin));
		return 0;
	}
	return 2;
}
