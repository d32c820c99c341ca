// SPDX-License-Identifier: BSD-2-Clause
#include "formats/jit_object.h"

#include "formats/object_lines.h"

struct function {
	uint64_t start;
	uint64_t size;
	const char *name;
	size_t symbol;
};

typedef VEC(struct function) functions_t;

struct fde_relocator {
	size_t eh_frame;
	fdes_t *fdes;
};

static bool read_header(const struct jit_object *object, size_t index, GElf_Shdr *header)
{
	return index && gelf_getshdr(elf_getscn(object->elf, index), header);
}

const uint8_t *jit_object__section(const struct jit_object *object, size_t index, GElf_Shdr *header)
{
	if (!read_header(object, index, header) || header->sh_type == SHT_NOBITS ||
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

	if (!read_header(object, index, &header) ||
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
	} else if (header->sh_type == SHT_PROGBITS || header->sh_type == SHT_X86_64_UNWIND) {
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

		if (!read_header(object, i, &header) || note_section(object, i, &header))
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

		if (!read_header(object, i, &header) || header.sh_type != SHT_RELA)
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

static bool describe(const struct jit_object *object, const GElf_Sym *symbol,
		     struct function *function)
{
	uint64_t address, offset = symbol->st_value;
	GElf_Shdr section;

	if (GELF_ST_TYPE(symbol->st_info) != STT_FUNC || !symbol->st_size ||
	    !read_header(object, symbol->st_shndx, &section) || !(section.sh_flags & SHF_EXECINSTR))
		return false;
	address = jit_object__address(object, symbol->st_shndx);
	if (elf64_getehdr(object->elf)->e_type != ET_REL)
		offset -= section.sh_addr;
	if (!address || offset > section.sh_size || symbol->st_size > section.sh_size - offset)
		return false;
	function->start = address + offset;
	function->size = symbol->st_size;
	function->name = elf_strptr(object->elf, object->symbol_names, symbol->st_name);
	return function->name && *function->name &&
	       function->start + function->size > function->start;
}

/* Global symbols come after local ones, and make the better name. */
static int compare_functions(const void *first, const void *second)
{
	const struct function *a = first, *b = second;

	return COMPARE(a->start, b->start) ?: COMPARE(b->symbol, a->symbol);
}

/* By ascending start, with no overlaps. */
static void list_functions(const struct jit_object *object, functions_t *functions)
{
	struct function found;
	uint64_t end = 0;
	GElf_Sym symbol;
	size_t kept = 0;

	for (found.symbol = 1; gelf_getsym(object->symbols, (int)found.symbol, &symbol);
	     found.symbol++) {
		if (describe(object, &symbol, &found))
			*vec_add(functions) = found;
	}
	vec_sort(functions, compare_functions);
	vec_for_each(function, functions) {
		if (function->start < end)
			continue;
		end = function->start + function->size;
		functions->items[kept++] = *function;
	}
	functions->count = kept;
}

void jit_object__report(const struct jit_object *object, jit_object_fn fn, void *context)
{
	__cleanup(object_lines__free) struct object_lines lines = {};
	__cleanup_vec functions_t functions = {};
	__cleanup_vec fdes_t fdes = {};

	list_functions(object, &functions);
	if (functions.count && object->debug_line)
		object_lines__read(&lines, object);
	if (functions.count && object->eh_frame)
		jit_object__fdes(object, &fdes);
	vec_for_each(fde, &fdes)
		fde->start += jit_object__address(object, fde->section);
	vec_sort(&fdes, fdes__compare_starts);

	vec_for_each(function, &functions) {
		struct jit_code code = { function->start, function->size, function->name };
		const struct jit_fde *fde = fdes__starting_at(&fdes, code.start);

		if (fde && fde->size >= code.size) {
			code.cfi = fde->cfi;
			code.cfi_size = fde->cfi_size;
		}
		object_lines__attach(&lines, &code);
		fn(context, &code);
	}
}

static int report_image(const void *image, size_t size, bool detail, jit_object_fn fn,
			void *context)
{
	__cleanup_jit_object struct jit_object object = {};
	int err = jit_object__open(&object, image, size);

	if (!detail)
		object.eh_frame = object.debug_line = 0;
	if (!err)
		jit_object__report(&object, fn, context);
	return err;
}

int jit_object__each_function(const void *image, size_t size, jit_object_fn fn, void *context)
{
	return report_image(image, size, true, fn, context);
}

int jit_object__each_range(const void *image, size_t size, jit_object_fn fn, void *context)
{
	return report_image(image, size, false, fn, context);
}
