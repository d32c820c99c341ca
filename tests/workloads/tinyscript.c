// SPDX-License-Identifier: BSD-2-Clause
/*
 * A private runtime with an interpreter and a compiler. It reads orders from standard input, and
 * answers each with a line:
 *
 *   interpret MS NAME...   run the last NAME, as called by those before it, in lines 10, 20 ...
 *   compiled MS NAME       the same, and there it calls compiled code that has a loop inlined
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#define MAX_CALLS 32
#define LOOP_OFFSET 4

struct call {
	const struct call *caller;
	const char *name;
	uint64_t line;
};

const struct call *volatile tinyscript_call;

/* A weak function is called as it is declared, and is never inlined. */
__attribute__((weak)) void tinyscript_compiled(void *code, uint32_t size, const char *name,
					       uint32_t inlined_from)
{
}

__attribute__((weak)) void tinyscript_interpret(long ms, void (*code)(uint64_t))
{
	for (clock_t end = clock() + ms * (CLOCKS_PER_SEC / 1000); clock() < end;) {
		for (volatile int i = 0; i < 1000000 && !code; i++)
			continue;
		if (code)
			code(1000000);
	}
}

static void *compile(void)
{
	/* push %rbp; mov %rsp, %rbp; 1: dec %rdi; jnz 1b; pop %rbp; ret */
	static const uint8_t bytes[] = { 0x55, 0x48, 0x89, 0xe5, 0x48, 0xff,
					 0xcf, 0x75, 0xfb, 0x5d, 0xc3 };
	void *code = mmap(NULL, sizeof(bytes), PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	tinyscript_compiled(memcpy(code, bytes, sizeof(bytes)), sizeof(bytes), "hot", LOOP_OFFSET);
	return code;
}

int main(void)
{
	for (char line[256]; fgets(line, sizeof(line), stdin); puts("done"), fflush(stdout)) {
		char *rest = strdup(line), *order = strtok_r(rest, " \n", &rest);
		long ms = strtol(rest, &rest, 10);
		static struct call calls[MAX_CALLS];
		const char *name;

		for (size_t i = 0; i < MAX_CALLS && (name = strtok_r(rest, " \n", &rest)); i++) {
			calls[i] = (struct call){ tinyscript_call, name, 10 * (i + 1) };
			tinyscript_call = &calls[i];
		}
		tinyscript_interpret(ms, order && !strcmp(order, "compiled") ? compile() : NULL);
		tinyscript_call = NULL;
	}
	return 0;
}
