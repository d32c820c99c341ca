// SPDX-License-Identifier: BSD-2-Clause
/* Flips a page as a JIT does, and then makes a page of a file executable at the same address. */
#include <fcntl.h>
#include <stddef.h>
#include <sys/mman.h>

#define PAGE 4096

int main(int argc, char **argv)
{
	void *page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	return mprotect(page, PAGE, PROT_READ | PROT_EXEC) ||
	       mprotect(page, PAGE, PROT_READ | PROT_WRITE) ||
	       mprotect(page, PAGE, PROT_READ | PROT_EXEC) || munmap(page, PAGE) ||
	       mmap(page, PAGE, PROT_READ, MAP_PRIVATE, open(argv[0], O_RDONLY), 0) != page ||
	       mprotect(page, PAGE, PROT_READ | PROT_EXEC);
}
