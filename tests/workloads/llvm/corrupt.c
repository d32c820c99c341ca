// SPDX-License-Identifier: BSD-2-Clause
/* At a line of input, registers many damaged copies of an object file, and then a sound object. */
#include <stdio.h>
#include <sys/mman.h>

#include "../jitlib.h"

#define COPIES 1000
#define MAX_BYTES 65536

int main(int argc, char **argv)
{
	static char image[MAX_BYTES];
	size_t size = fread(image, 1, sizeof(image), fopen(argv[1], "r"));
	uint8_t *code = mmap(NULL, 2 * MAX_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC,
			     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	Elf64_Ehdr *header = (Elf64_Ehdr *)image;
	Elf64_Shdr *sections = (Elf64_Shdr *)(image + header->e_shoff);

	memset(code, 0x90, 2 * MAX_BYTES);
	for (int i = 0; i < header->e_shnum; i++)
		sections[i].sh_addr = sections[i].sh_flags & SHF_EXECINSTR ? (uintptr_t)code : 0;
	getchar();
	for (int i = 0; i < COPIES; i++) {
		struct jit_code_entry *entry = calloc(1, sizeof(*entry));

		entry->symfile = memcpy(malloc(size), image, size);
		entry->size = size;
		for (int n = 0; n < 8; n++)
			entry->symfile[random() % size] = (char)random();
		register_entry(entry);
	}
	register_entry(make_entry("sound", code + MAX_BYTES, 0));
	return 0;
}
