// SPDX-License-Identifier: BSD-2-Clause
/* Spends its time in a function whose symbol is NAME, and whose unwind rules include RULES. */
#include <time.h>

#ifndef NAME
#define NAME "spin"
#define RULES ""
#endif

void spin(long count) __asm__(NAME);

__asm__(".text\n.type " NAME ", @function\n" NAME ":\n"
	".cfi_startproc\n" RULES "\n"
	"1: dec %rdi\n"
	"jnz 1b\n"
	"ret\n"
	".cfi_endproc\n"
	".size " NAME ", . - " NAME);

int main(void)
{
	while (clock() < CLOCKS_PER_SEC / 4)
		spin(1000000);
	return 0;
}
