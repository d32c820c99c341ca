// SPDX-License-Identifier: BSD-2-Clause
/*
 * A JIT that tells only the unwinder of its code. It takes orders as testjit does:
 * add PLACE (answers the address), free PLACE, run PLACE, and unwind, which has libgcc sort its
 * lists.
 */
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#define PLACES 64
#define PLACE_BYTES 16

void __register_frame(void *table);
void __deregister_frame(void *table);
const void *_Unwind_Find_FDE(void *pc, void *bases);

/* With absolute addresses and no augmentation, as Cranelift makes them. */
static struct table {
	uint8_t cie[24];
	uint32_t length, cie_distance;
	uint64_t start, size;
	uint32_t end;
} tables[PLACES];

static void add(struct table *table, uint8_t *code)
{
	/* 1: dec %rdi; jnz 1b; ret */
	static const uint8_t loop[] = { 0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3 };

	memcpy(code, loop, sizeof(loop));
	*table =
		(struct table){ { 20, 0, 0, 0, 0, 0, 0, 0, 1, 0, 1, 0x78, 16, 0x0c, 7, 8, 0x90, 1 },
				20,
				28,
				(uintptr_t)code,
				sizeof(loop) };
	__register_frame(table);
}

int main(void)
{
	uint8_t *arena = mmap(NULL, PLACES * PLACE_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC,
			      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char line[64], order[16];
	void *bases[3];

	while (fgets(line, sizeof(line), stdin)) {
		unsigned int place = 0;
		uint8_t *code;

		sscanf(line, "%15s %u", order, &place);
		code = arena + place * PLACE_BYTES;
		if (!strcmp(order, "add"))
			add(&tables[place], code);
		else if (!strcmp(order, "free"))
			__deregister_frame(&tables[place]);
		else if (!strcmp(order, "run"))
			((void (*)(long))code)(400000000);
		else if (!strcmp(order, "unwind"))
			_Unwind_Find_FDE(code, bases);
		printf("%p\n", code);
		fflush(stdout);
	}
	return 0;
}
