// SPDX-License-Identifier: BSD-2-Clause
#include "formats/object_dwarf.h"

#include "arch/arch.h"

struct relocator {
	const struct jit_object *object;
	struct dwarf_section **copies; /* by the object's sections */
};

/* 0 for a type that lines and ranges do not use. */
static size_t width_of(uint32_t type)
{
	if (type == arch->elf.relocation_64)
		return 8;
	return type == arch->elf.relocation_32 ? 4 : 0;
}

static void relocate(void *context, const struct jit_relocation *relocation)
{
	const struct relocator *relocator = context;
	size_t width = width_of(relocation->type);
	const struct dwarf_section *copy;
	uint64_t value;

	if (relocation->section >= relocator->object->nr_sections)
		return;
	copy = relocator->copies[relocation->section];
	if (!copy || copy->size < width || relocation->offset > copy->size - width)
		return;
	value = jit_object__address(relocator->object, relocation->target_section) +
		relocation->target_offset;
	memcpy(copy->bytes + relocation->offset, &value, width);
}

void jit_object__copy_dwarf(const struct jit_object *object, struct dwarf_sections *sections)
{
	__cleanup_free struct dwarf_section **copies =
		xcalloc(object->nr_sections, sizeof(struct dwarf_section *));

	for (size_t i = 1; i < object->nr_sections; i++) {
		GElf_Shdr header;
		const uint8_t *bytes = jit_object__section(object, i, &header);
		enum dwarf_section_id id =
			dwarf_section__id(bytes ? jit_object__section_name(object, &header) : "");

		/* Sections that share their bytes would multiply the memory. */
		if (!bytes || id == NR_DEBUG_SECTIONS || sections->all[id].bytes ||
		    (header.sh_flags & (SHF_COMPRESSED | SHF_GROUP)) ||
		    header.sh_size > object->size - sections->held_bytes)
			continue;
		memcpy(dwarf_sections__make(sections, id, header.sh_size), bytes, header.sh_size);
		copies[i] = &sections->all[id];
	}
	jit_object__each_relocation(object, relocate, &(struct relocator){ object, copies });
}
