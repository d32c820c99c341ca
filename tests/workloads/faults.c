// SPDX-License-Identifier: BSD-2-Clause
/* Takes page faults at two very different rates, so that perf gives their samples different
 * periods. */
#include <stddef.h>
#include <sys/mman.h>

#define PAGE 4096UL

static char *fresh_pages(size_t count)
{
	char *pages = mmap(NULL, count * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			   -1, 0);

	madvise(pages, count * PAGE, MADV_NOHUGEPAGE);
	return pages;
}

__attribute__((noinline)) void fault_seldom(volatile char *pages, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		for (int delay = 0; delay < 2000000; delay++)
			__asm__ volatile("");
		pages[i * PAGE] = 1;
	}
}

__attribute__((noinline)) void fault_often(volatile char *pages, size_t count)
{
	for (size_t i = 0; i < count; i++)
		pages[i * PAGE] = 1;
}

int main(void)
{
	fault_seldom(fresh_pages(500), 500);
	fault_often(fresh_pages(50000), 50000);
	return 0;
}
