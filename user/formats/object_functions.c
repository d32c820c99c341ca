// SPDX-License-Identifier: BSD-2-Clause
#include "formats/object_functions.h"

#include "formats/debug_info.h"
#include "formats/object_dwarf.h"

/* For one object's DWARF. A large one takes a hundredth of this. */
#define MAX_DWARF_NS (10 * NS_PER_SEC)

struct function {
	uint64_t start;
	uint64_t size;
	const char *name;
	size_t symbol;
};

typedef VEC(struct function) functions_t;

static bool describe(const struct jit_object *object, const GElf_Sym *symbol,
		     struct function *function)
{
	uint64_t address, offset = symbol->st_value;
	GElf_Shdr section;

	if (GELF_ST_TYPE(symbol->st_info) != STT_FUNC || !symbol->st_size ||
	    !jit_object__header(object, symbol->st_shndx, &section) ||
	    !(section.sh_flags & SHF_EXECINSTR))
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

static void report(struct debug_info *dwarf, struct jit_code *code, jit_object_fn fn, void *context)
{
	__cleanup(source_map__free) struct source_map source = {};

	debug_info__describe(dwarf, code->start, MIN(code->size, JIT_MAX_CODE_BYTES), &source);
	code->lines = source.lines.items;
	code->nr_lines = source.lines.count;
	if (source.has_inlined_calls)
		inlining_builder__attach(&source.inlining, code);
	fn(context, code);
}

void jit_object__report(const struct jit_object *object, jit_object_fn fn, void *context)
{
	struct debug_reader reader = { MAX_DWARF_NS };
	__cleanup(debug_info__free) struct debug_info dwarf = { &reader };
	__cleanup_vec functions_t functions = {};
	__cleanup_vec fdes_t fdes = {};

	list_functions(object, &functions);
	if (functions.count && object->debug_line)
		jit_object__copy_dwarf(object, &dwarf.sections);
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
		report(&dwarf, &code, fn, context);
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
