// SPDX-License-Identifier: BSD-2-Clause
#include "target/relocations.h"

#include <elf.h>

#include "arch/arch.h"

#define MAX_RELOCATION_BYTES (16U << 20)

uint64_t relocations__follow(struct jit_binary *binary, uint64_t address)
{
	__cleanup_free Elf64_Rela *relocations = NULL;
	struct jit_symbol section;
	uint64_t target;

	if (jit_binary_section(binary, ".rela.dyn", &section) ||
	    section.size > MAX_RELOCATION_BYTES)
		section.size = 0;
	relocations = xcalloc(1, section.size + 1);
	if (section.size && jit_binary_read(binary, section.address, relocations, section.size))
		return 0;
	for (size_t i = 0; i < section.size / sizeof(*relocations); i++) {
		if (relocations[i].r_offset == address)
			return relocations[i].r_info == arch->elf.relocation_relative
				       ? relocations[i].r_addend
				       : 0;
	}
	return jit_binary_read(binary, address, &target, sizeof(target)) ? 0 : target;
}
