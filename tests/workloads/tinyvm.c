// SPDX-License-Identifier: BSD-2-Clause
/*
 * A private JIT, which no built-in runtime knows. It reads orders from standard input, and answers
 * each with the address of its PLACE:
 *
 *   add PLACE NAME      compile
 *   literal PLACE       add cold_literal, a name on a page that nothing has touched
 *   mapped PLACE FILE   add the name in that file, which is mapped and not touched
 *   shared PLACE        add a name on a page that is not resident, but could change
 *   move PLACE TO, free PLACE, bail PLACE REASON, run PLACE MS
 */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#define PLACES 64
#define CODE_BYTES 16
#define PAGE 4096UL
/* A weak function is called as it is declared, however empty it is. */
#define HOOK(name, ...)                              \
	__attribute__((weak)) void name(__VA_ARGS__) \
	{                                            \
	}

struct method {
	struct method *next;
	uint8_t *code;
	const char *name;
	uint32_t size;
} * tinyvm_methods;

struct method_view {
	const struct method *method;
	const uint8_t *end;
};

static const char cold[2 * PAGE] __attribute__((aligned(PAGE))) = "cold_literal";

HOOK(tinyvm_compiled, void *code, uint32_t size, const char *name)
HOOK(tinyvm_published, const struct method_view *code, const char *name, size_t name_length)
HOOK(tinyvm_moved, void *code, void *to)
HOOK(tinyvm_released, void *code)
HOOK(tinyvm_bailed_out, void *code, const char *reason)

static void add(uint8_t *code, const char *name)
{
	/* 1: dec %rdi; jnz 1b; ret */
	static const uint8_t loop[CODE_BYTES] = { 0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3 };
	struct method *method = malloc(sizeof(*method));

	memcpy(code, loop, sizeof(loop));
	*method = (struct method){ tinyvm_methods, code, name, CODE_BYTES };
	tinyvm_methods = method;
	tinyvm_compiled(code, CODE_BYTES, name);
	tinyvm_published(&(struct method_view){ method, code + CODE_BYTES }, name, 4);
}

static void release(uint8_t *code)
{
	struct method **link = &tinyvm_methods;

	while (*link && (*link)->code != code)
		link = &(*link)->next;
	if (*link)
		*link = (*link)->next;
	tinyvm_released(code);
}

static const char *page_out(const void *page)
{
	madvise((void *)page, PAGE, MADV_DONTNEED);
	return page;
}

static char *map(int prot, int flags)
{
	return mmap(NULL, PAGE, PROT_READ | PROT_WRITE | prot, flags | MAP_ANONYMOUS, -1, 0);
}

static void run(const uint8_t *code, long ms)
{
	for (clock_t end = clock() + ms * (CLOCKS_PER_SEC / 1000); clock() < end;)
		((void (*)(uint64_t))code)(1000000);
}

static void obey(uint8_t *arena, uint8_t *code, const char *order, const char *word)
{
	long number = strtol(word, NULL, 0);

	if (!strcmp(order, "add"))
		add(code, strdup(word));
	else if (!strcmp(order, "literal"))
		add(code, page_out(cold));
	else if (!strcmp(order, "mapped"))
		add(code, mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, open(word, O_RDONLY), 0));
	else if (!strcmp(order, "shared"))
		add(code, page_out(memcpy(map(0, MAP_SHARED), "volatile", sizeof("volatile"))));
	else if (!strcmp(order, "move"))
		tinyvm_moved(code, memcpy(arena + number % PLACES * CODE_BYTES, code, CODE_BYTES));
	else if (!strcmp(order, "free"))
		release(code);
	else if (!strcmp(order, "bail"))
		tinyvm_bailed_out(code, word);
	else if (!strcmp(order, "run"))
		run(code, number);
}

int main(void)
{
	uint8_t *arena = (uint8_t *)map(PROT_EXEC, MAP_PRIVATE);

	for (char line[256]; fgets(line, sizeof(line), stdin);) {
		char *rest = line, *words[3];
		uint8_t *code;

		for (int i = 0; i < 3; i++)
			words[i] = strtok_r(rest, " \n", &rest) ?: rest;
		code = arena + strtoul(words[1], NULL, 0) % PLACES * CODE_BYTES;
		obey(arena, code, words[0], words[2]);
		printf("%p\n", code);
		fflush(stdout);
	}
	return 0;
}
