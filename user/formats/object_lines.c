// SPDX-License-Identifier: BSD-2-Clause
#include "formats/object_lines.h"

#include "arch/arch.h"

/* libdw ends the program if it runs out of memory, so what it may allocate is bounded. */
#define MAX_LINE_SECTION_BYTES (2U << 20)
#define MAX_INFO_SECTION_BYTES (16U << 20)
#define MAX_PATH_BYTES_IN_ALL (256U << 20)
#define MAX_TABLES 64

struct line_row {
	uint64_t address;
	const char *file;
	uint32_t line;
	uint32_t order;
	bool is_end;
};

struct relocator {
	const struct jit_object *object;
	uint8_t *copy;
	bool *is_dwarf; /* by section */
};

static bool is_needed(const char *name)
{
	static const char *const needed[] = { ".debug_line", ".debug_line_str",
					      ".debug_info", ".debug_abbrev",
					      ".debug_str",  ".debug_str_offsets" };

	for (size_t i = 0; i < ARRAY_SIZE(needed); i++) {
		if (!strcmp(name, needed[i]))
			return true;
	}
	return false;
}

/* 0 for a type that line tables do not use. */
static size_t width_of(uint32_t type)
{
	if (type == ARCH_RELOCATION_64)
		return 8;
	return type == ARCH_RELOCATION_32 ? 4 : 0;
}

static void relocate(void *context, const struct jit_relocation *relocation)
{
	const struct relocator *relocator = context;
	size_t width = width_of(relocation->type);
	GElf_Shdr header;
	uint64_t value;

	if (relocation->section >= relocator->object->nr_sections ||
	    !relocator->is_dwarf[relocation->section] ||
	    !jit_object__section(relocator->object, relocation->section, &header) ||
	    header.sh_size < width || relocation->offset > header.sh_size - width)
		return;
	value = jit_object__address(relocator->object, relocation->target_section) +
		relocation->target_offset;
	memcpy(relocator->copy + header.sh_offset + relocation->offset, &value, width);
}

/*
 * libdw gets an ELF file of the sections that lines need and no others: some of the rest, such as
 * .gnu_debugaltlink, would have it open a file of the target's choice. Its headers are new too, so
 * that no relocation can change them.
 */
static size_t make_copy(struct object_lines *lines, const struct jit_object *object)
{
	__cleanup_free bool *is_dwarf = xcalloc(object->nr_sections, sizeof(bool));
	__cleanup_vec VEC(Elf64_Shdr) headers = {};
	__cleanup_vec bytes_t names = {};
	Elf64_Ehdr elf = *elf64_getehdr(object->elf);
	bytes_t copy = {};

	vec_add(&headers);
	bytes__append(&names, "", 1);
	for (size_t i = 1; i < object->nr_sections && headers.count < 16; i++) {
		GElf_Shdr old;
		const char *name = jit_object__section(object, i, &old)
					   ? jit_object__section_name(object, &old)
					   : "";

		is_dwarf[i] = is_needed(name) && !(old.sh_flags & (SHF_COMPRESSED | SHF_GROUP)) &&
			      old.sh_size <= MAX_INFO_SECTION_BYTES;
		if (is_dwarf[i])
			*vec_add(&headers) =
				(Elf64_Shdr){ bytes__append(&names, name, strlen(name) + 1),
					      SHT_PROGBITS, .sh_offset = old.sh_offset,
					      .sh_size = old.sh_size };
	}
	bytes__append(&copy, object->image, object->size);
	jit_object__each_relocation(object, relocate,
				    &(struct relocator){ object, copy.items, is_dwarf });
	*vec_add(&headers) =
		(Elf64_Shdr){ .sh_type = SHT_STRTAB,
			      .sh_size = names.count,
			      .sh_offset = bytes__append(&copy, names.items, names.count) };
	elf.e_phnum = 0;
	elf.e_shnum = headers.count;
	elf.e_shstrndx = headers.count - 1;
	elf.e_shoff = bytes__align(&copy, 8);
	bytes__append(&copy, headers.items, headers.count * sizeof(Elf64_Shdr));
	lines->image = memcpy(copy.items, &elf, sizeof(elf));
	return copy.count;
}

static size_t longest_string(const uint8_t *data, size_t size)
{
	size_t longest = 0;

	for (size_t at = 0, length; at < size; at += length + 1) {
		length = strnlen((const char *)data + at, size - at);
		longest = MAX(longest, length);
	}
	return longest;
}

/* Only the headers of line tables name folders. SIZE_MAX for tables that no JIT would make. */
static size_t longest_folder(const uint8_t *data, size_t size)
{
	size_t longest = 0, tables = 0;

	for (size_t at = 0, length; at + 12 <= size; at += length) {
		size_t header_at = load_as(uint16_t, data + at + 4) < 5 ? 6 : 8;
		size_t header = header_at + 4 + load_as(uint32_t, data + at + header_at);

		length = load_as(uint32_t, data + at) + 4ULL;
		if (length > size - at || header > length || ++tables > MAX_TABLES)
			return SIZE_MAX;
		longest = MAX(longest, longest_string(data + at, header));
	}
	return longest;
}

/* libdw joins a folder and a name for each file, and a table may list one every other byte. */
static bool is_affordable(Elf *elf)
{
	size_t longest = 1, line_bytes = 0, names = elf64_getehdr(elf)->e_shstrndx;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		const char *name = elf_strptr(elf, names, elf64_getshdr(section)->sh_name);
		const Elf_Data *data = elf_getdata(section, NULL);
		bool is_table = name && !strcmp(name, ".debug_line");
		size_t length;

		if (!data)
			return false;
		length = (is_table ? longest_folder : longest_string)(data->d_buf, data->d_size);
		longest = MAX(longest, length);
		line_bytes += is_table ? data->d_size : 0;
	}
	return line_bytes <= MAX_LINE_SECTION_BYTES &&
	       line_bytes / 2 <= MAX_PATH_BYTES_IN_ALL / longest;
}

/* A relative folder counts from that of the compilation, which libdw leaves to its caller. */
static const char *path_of(struct object_lines *lines, Dwarf_Files *files, size_t index)
{
	const char *name = dwarf_filesrc(files, index, NULL, NULL), *const * folders;
	size_t count;

	if (!name || *name == '/' || dwarf_getsrcdirs(files, &folders, &count) || !count ||
	    !folders[0] || folders[0][0] != '/')
		return name;
	return *vec_add(&lines->paths) = xasprintf("%s/%s", folders[0], name);
}

static void add_rows(struct object_lines *lines, Dwarf_Lines *table, size_t count, size_t nr_files)
{
	__cleanup_free const char **paths = xcalloc(nr_files, sizeof(*paths));

	for (size_t i = 0; i < count; i++) {
		Dwarf_Line *source = dwarf_onesrcline(table, i);
		struct line_row row = { .order = lines->rows.count };
		Dwarf_Files *files;
		size_t file;
		int line;

		if (dwarf_lineaddr(source, &row.address) || dwarf_lineno(source, &line) ||
		    dwarf_lineendsequence(source, &row.is_end) ||
		    dwarf_line_file(source, &files, &file) || file >= nr_files)
			continue;
		row.file = paths[file] = paths[file] ?: path_of(lines, files, file);
		row.line = row.is_end ? 0 : line;
		*vec_add(&lines->rows) = row;
	}
}

/* Of the rows at one address the last counts, so a sequence's end goes before the next's start. */
static int compare_rows(const void *first, const void *second)
{
	const struct line_row *a = first, *b = second;
	int order = COMPARE(a->address, b->address) ?: COMPARE(b->is_end, a->is_end);

	return order ?: COMPARE(a->order, b->order);
}

void object_lines__read(struct object_lines *lines, const struct jit_object *object)
{
	size_t size = make_copy(lines, object), nr_files, count;
	Dwarf_CU *unit = NULL;
	Dwarf_Lines *table;
	Dwarf_Files *files;
	Dwarf_Off at = 0;

	lines->elf = elf_memory((char *)lines->image, size);
	if (lines->elf && is_affordable(lines->elf))
		lines->dwarf = dwarf_begin_elf(lines->elf, DWARF_C_READ, NULL);
	for (int i = 0; lines->dwarf && i < MAX_TABLES; i++) {
		if (dwarf_next_lines(lines->dwarf, at, &at, &unit, &files, &nr_files, &table,
				     &count))
			break;
		add_rows(lines, table, count, nr_files);
	}
	vec_sort(&lines->rows, compare_rows);
}

static void add_line(struct object_lines *lines, const struct line_row *row, uint32_t offset)
{
	const struct jit_line *last;

	if (lines->current.count && lines->current.items[lines->current.count - 1].offset == offset)
		lines->current.count--;
	last = lines->current.count ? &lines->current.items[lines->current.count - 1] : NULL;
	if (last ? last->line != row->line || last->file != row->file : !row->is_end)
		*vec_add(&lines->current) = (struct jit_line){ offset, row->line, row->file };
}

void object_lines__attach(struct object_lines *lines, struct jit_code *code)
{
	const struct line_row *rows = lines->rows.items;
	size_t *next = &lines->next_row;

	lines->current.count = 0;
	while (*next < lines->rows.count && rows[*next].address <= code->start)
		++*next;
	if (*next)
		add_line(lines, &rows[*next - 1], 0);
	for (; *next < lines->rows.count && rows[*next].address - code->start < code->size; ++*next)
		add_line(lines, &rows[*next], rows[*next].address - code->start);
	code->lines = lines->current.items;
	code->nr_lines = lines->current.count;
}

void object_lines__free(struct object_lines *lines)
{
	dwarf_end(lines->dwarf);
	elf_end(lines->elf);
	free(lines->image);
	strings__free(&lines->paths);
	vec_free(&lines->rows);
	vec_free(&lines->current);
}
