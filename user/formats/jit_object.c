// SPDX-License-Identifier: BSD-2-Clause
#include "formats/jit_object.h"

#include <gelf.h>

#include "base/util.h"

static bool describe(Elf *elf, const GElf_Sym *symbol, size_t strings, struct jit_code *function)
{
	GElf_Shdr section;
	uint64_t offset;

	if (GELF_ST_TYPE(symbol->st_info) != STT_FUNC || !symbol->st_size ||
	    !gelf_getshdr(elf_getscn(elf, symbol->st_shndx), &section) ||
	    !(section.sh_flags & SHF_EXECINSTR) || !section.sh_addr)
		return false;
	offset = symbol->st_value - (elf64_getehdr(elf)->e_type == ET_REL ? 0 : section.sh_addr);
	if (offset > section.sh_size || symbol->st_size > section.sh_size - offset)
		return false;
	*function = (struct jit_code){
		.start = section.sh_addr + offset,
		.size = symbol->st_size,
		.name = elf_strptr(elf, strings, symbol->st_name),
	};
	return function->name && *function->name;
}

static int each_function(Elf *elf, jit_object_fn fn, void *context)
{
	Elf_Scn *section = NULL;
	struct jit_code function;
	GElf_Shdr header;
	GElf_Sym symbol;
	Elf_Data *table;

	if (!elf || !elf64_getehdr(elf) || !elf_nextscn(elf, NULL))
		return -EBADMSG;
	do {
		section = elf_nextscn(elf, section);
		if (!section)
			return 0;
	} while (!gelf_getshdr(section, &header) || header.sh_type != SHT_SYMTAB);
	table = elf_getdata(section, NULL);
	if (!table)
		return -EBADMSG;
	for (int i = 1; gelf_getsym(table, i, &symbol); i++) {
		if (describe(elf, &symbol, header.sh_link, &function))
			fn(context, &function);
	}
	return 0;
}

int jit_object__each_function(const void *image, size_t size, jit_object_fn fn, void *context)
{
	Elf *elf;
	int err;

	if (size < SELFMAG || memcmp(image, ELFMAG, SELFMAG) != 0)
		return -ENOEXEC;
	elf = elf_memory((char *)image, size);
	err = each_function(elf, fn, context);
	elf_end(elf);
	return err;
}
