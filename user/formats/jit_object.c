// SPDX-License-Identifier: BSD-2-Clause
#include "formats/jit_object.h"

#include "arch/arch.h"

struct fde_relocator {
	size_t eh_frame;
	fdes_t *fdes;
};

bool jit_object__header(const struct jit_object *object, size_t index, GElf_Shdr *header)
{
	return index && gelf_getshdr(elf_getscn(object->elf, index), header);
}

const uint8_t *jit_object__section(const struct jit_object *object, size_t index, GElf_Shdr *header)
{
	if (!jit_object__header(object, index, header) || header->sh_type == SHT_NOBITS ||
	    header->sh_offset > object->size || header->sh_size > object->size - header->sh_offset)
		return NULL;
	return object->image + header->sh_offset;
}

const char *jit_object__section_name(const struct jit_object *object, const GElf_Shdr *header)
{
	return elf_strptr(object->elf, object->section_names, header->sh_name) ?: "";
}

uint64_t jit_object__address(const struct jit_object *object, size_t index)
{
	GElf_Shdr header;

	if (!jit_object__header(object, index, &header) ||
	    !(header.sh_flags & (SHF_ALLOC | SHF_EXECINSTR)))
		return 0;
	return object->addresses ? object->addresses[index] : header.sh_addr;
}

static int note_section(struct jit_object *object, size_t index, const GElf_Shdr *header)
{
	if (header->sh_type == SHT_SYMTAB && !object->symbols) {
		object->symbol_names = header->sh_link;
		object->symbols = elf_getdata(elf_getscn(object->elf, index), NULL);
		return object->symbols ? 0 : -EBADMSG;
	}
	if (header->sh_flags & SHF_EXECINSTR) {
		object->first_code = object->first_code ?: index;
	} else if (header->sh_type == SHT_PROGBITS || header->sh_type == arch->elf.unwind_section) {
		const char *name = jit_object__section_name(object, header);

		if (!strcmp(name, ".eh_frame"))
			object->eh_frame = index;
		else if (!strcmp(name, ".debug_line"))
			object->debug_line = index;
	}
	return 0;
}

int jit_object__open(struct jit_object *object, const void *image, size_t size)
{
	size_t relocation_bytes = 0;

	*object = (struct jit_object){ .image = image, .size = size };
	if (size < SELFMAG || memcmp(image, ELFMAG, SELFMAG) != 0)
		return -ENOEXEC;
	object->elf = elf_memory((char *)image, size);
	if (!object->elf || !elf64_getehdr(object->elf) || object->image[EI_DATA] != ELFDATA2LSB ||
	    elf_getshdrnum(object->elf, &object->nr_sections) || object->nr_sections < 2)
		return -EBADMSG;
	if (elf_getshdrstrndx(object->elf, &object->section_names))
		object->section_names = 0;
	for (size_t i = 1; i < object->nr_sections; i++) {
		GElf_Shdr header;

		if (!jit_object__header(object, i, &header) || note_section(object, i, &header))
			return -EBADMSG;
		/* Sections that share their bytes would multiply the work. */
		relocation_bytes += header.sh_type == SHT_RELA ? MIN(header.sh_size, size) : 0;
	}
	return relocation_bytes > size ? -EBADMSG : 0;
}

void jit_object__close(struct jit_object *object)
{
	elf_end(take(object->elf, NULL));
}

void jit_object__each_relocation(const struct jit_object *object, jit_relocation_fn fn,
				 void *context)
{
	for (size_t i = 1; i < object->nr_sections; i++) {
		GElf_Shdr header;
		GElf_Sym symbol;
		GElf_Rela rela;
		Elf_Data *table;

		if (!jit_object__header(object, i, &header) || header.sh_type != SHT_RELA)
			continue;
		table = elf_getdata(elf_getscn(object->elf, i), NULL);
		for (int n = 0; gelf_getrela(table, n, &rela); n++) {
			if (gelf_getsym(object->symbols, (int)GELF_R_SYM(rela.r_info), &symbol))
				fn(context,
				   &(struct jit_relocation){
					   header.sh_info, rela.r_offset, GELF_R_TYPE(rela.r_info),
					   symbol.st_shndx, symbol.st_value + rela.r_addend });
		}
	}
}

static int compare_fields(const void *first, const void *second)
{
	const struct jit_fde *a = first, *b = second;

	return COMPARE(a->start_at, b->start_at);
}

static void relocate_fde(void *context, const struct jit_relocation *relocation)
{
	struct fde_relocator *relocator = context;
	struct jit_fde key = { .start_at = relocation->offset }, *fde;

	if (relocation->section != relocator->eh_frame)
		return;
	fde = bsearch(&key, relocator->fdes->items, relocator->fdes->count, sizeof(key),
		      compare_fields);
	if (fde) {
		fde->section = relocation->target_section;
		fde->start = relocation->target_offset;
	}
}

void jit_object__fdes(const struct jit_object *object, fdes_t *fdes)
{
	GElf_Shdr header;
	const uint8_t *data = jit_object__section(object, object->eh_frame, &header);

	if (data)
		fdes__parse(fdes, data, header.sh_size, header.sh_addr,
			    jit_object__address(object, object->first_code));
	if (fdes->count)
		jit_object__each_relocation(object, relocate_fde,
					    &(struct fde_relocator){ object->eh_frame, fdes });
}
