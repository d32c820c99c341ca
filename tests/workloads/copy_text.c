// SPDX-License-Identifier: BSD-2-Clause
/*
 * A library that, when preloaded, puts an anonymous copy in place of the program's text, as those
 * for huge pages do. $COPY_TEXT holds letters:
 *
 *   w  first print a line and wait for one
 *   r  move the copy in with mremap, and not by mapping over the text
 *   x  change the copy where it does no harm, so that it is other code
 */
#include <link.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define PAGE 4096UL
#define ANONYMOUS (MAP_PRIVATE | MAP_ANONYMOUS)

static void replace(char *text, size_t size, const char *how)
{
	char *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, ANONYMOUS, -1, 0);

	memcpy(copy, text, size);
	if (strchr(how, 'x'))
		copy[size - 1] ^= 1;
	if (strchr(how, 'r')) {
		mprotect(copy, size, PROT_READ | PROT_EXEC);
		mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, text);
		return;
	}
	text = mmap(text, size, PROT_READ | PROT_WRITE | PROT_EXEC, ANONYMOUS | MAP_FIXED, -1, 0);
	memcpy(text, copy, size);
	mprotect(text, size, PROT_READ | PROT_EXEC);
	munmap(copy, size);
}

/* The program comes first. */
static int replace_first(struct dl_phdr_info *info, size_t size, void *how)
{
	for (const Elf64_Phdr *at = info->dlpi_phdr; at < info->dlpi_phdr + info->dlpi_phnum;
	     at++) {
		uintptr_t start = (info->dlpi_addr + at->p_vaddr) / PAGE * PAGE;
		uintptr_t end =
			(info->dlpi_addr + at->p_vaddr + at->p_memsz + PAGE - 1) / PAGE * PAGE;

		if (at->p_type == PT_LOAD && (at->p_flags & PF_X))
			replace((char *)start, end - start, how);
	}
	return 1;
}

__attribute__((constructor)) static void start(void)
{
	char *how = getenv("COPY_TEXT"), byte;

	if (how && strchr(how, 'w') && (write(1, "waiting\n", 8) < 0 || read(0, &byte, 1) < 0))
		_exit(1);
	if (how)
		dl_iterate_phdr(replace_first, how);
}

int main(void)
{
	return 0;
}
