// SPDX-License-Identifier: BSD-2-Clause
/* libelf would write out the gaps between functions, so the few headers are made here. */
#include "formats/elf_image.h"

#include <elf.h>
#include <sha1.h>

#include "arch/arch.h"
#include "formats/debug_line.h"
#include "formats/eh_frame.h"

#define TEXT_OFFSET PAGE_BYTES
#define TEXT_SECTION 1
/* Shorter gaps are filled, which costs less than a seek. */
#define MIN_HOLE_BYTES PAGE_BYTES

struct build_id_note {
	Elf64_Nhdr header;
	char name[4];
	uint8_t id[BUILD_ID_BYTES];
};

struct first_page {
	Elf64_Ehdr header;
	Elf64_Phdr segments[2];
	struct build_id_note note;
};

struct writer {
	FILE *out;
	uint64_t at;
	VEC(Elf64_Shdr) sections;
	bytes_t section_names;
};

static void hash_string(SHA1_CTX *hash, const char *string)
{
	SHA1Update(hash, (const uint8_t *)string, strlen(string) + 1);
}

static uint64_t code_end(const struct elf_image *image)
{
	const struct jit_code *last = &image->functions[image->count - 1];

	return last->start + last->size;
}

static bool has_tables(const struct elf_image *image)
{
	for (size_t i = 0; i < image->count; i++) {
		if (image->functions[i].cfi)
			return true;
	}
	return false;
}

size_t elf_image__tables_bytes(const struct elf_image *image)
{
	__cleanup_vec bytes_t tables = {};

	if (has_tables(image))
		eh_frame__put(&tables, code_end(image), image->functions, image->count,
			      JIT_CFI_UNITS);
	return roundup(tables.count, 8);
}

void elf_image__plan(struct elf_image *image)
{
	uint64_t tables_at;
	SHA1_CTX hash;

	image->bias = (image->functions[0].start & ~(PAGE_BYTES - 1)) - TEXT_OFFSET;
	image->tables_offset = roundup(code_end(image) - image->bias, 8);
	image->tables_address = image->tables_address ?: image->bias + image->tables_offset;
	tables_at = image->tables_address - image->bias;
	SHA1Init(&hash);
	SHA1Update(&hash, (const uint8_t *)&tables_at, sizeof(tables_at));
	for (const struct jit_code *code = image->functions; code < image->functions + image->count;
	     code++) {
		uint64_t sizes[] = { code->start - image->bias, code->size, code->nr_lines,
				     code->cfi_size };

		SHA1Update(&hash, (const uint8_t *)sizes, sizeof(sizes));
		hash_string(&hash, code->name);
		if (code->bytes)
			SHA1Update(&hash, code->bytes, code->size);
		if (code->cfi)
			SHA1Update(&hash, code->cfi, code->cfi_size);
		for (size_t i = 0; i < code->nr_lines; i++) {
			SHA1Update(&hash, (const uint8_t *)&code->lines[i],
				   offsetof(struct jit_line, file));
			hash_string(&hash, code->lines[i].file);
		}
	}
	SHA1Final(image->build_id, &hash);
}

static void write_at(struct writer *writer, uint64_t offset, const void *data, size_t size)
{
	static const uint8_t zeros[MIN_HOLE_BYTES];

	if (offset - writer->at < MIN_HOLE_BYTES)
		fwrite(zeros, offset - writer->at, 1, writer->out);
	else
		fseeko(writer->out, (off_t)offset, SEEK_SET);
	if (size)
		fwrite(data, size, 1, writer->out);
	writer->at = offset + size;
}

static Elf64_Shdr *add_section(struct writer *writer, const char *name, uint32_t type,
			       uint64_t offset, uint64_t size)
{
	Elf64_Shdr *section = vec_add(&writer->sections);

	section->sh_name = bytes__append(&writer->section_names, name, strlen(name) + 1);
	section->sh_type = type;
	section->sh_offset = offset;
	section->sh_size = size;
	section->sh_addralign = type != SHT_NULL;
	return section;
}

static Elf64_Shdr *write_section(struct writer *writer, const char *name, uint32_t type,
				 const bytes_t *data)
{
	Elf64_Shdr *section = add_section(writer, name, type, roundup(writer->at, 8), 0);

	/* The section of names holds its own name, so its size is known only now. */
	section->sh_size = data->count;
	write_at(writer, section->sh_offset, data->items, data->count);
	return section;
}

static void allocate(Elf64_Shdr *section, uint64_t flags)
{
	section->sh_flags = SHF_ALLOC | flags;
	section->sh_addr = section->sh_offset;
}

static void write_text(struct writer *writer, const struct elf_image *image)
{
	uint64_t end = code_end(image) - image->bias;

	for (const struct jit_code *code = image->functions; code < image->functions + image->count;
	     code++) {
		if (code->bytes)
			write_at(writer, code->start - image->bias, code->bytes, code->size);
	}
	write_at(writer, end, NULL, 0);
	allocate(add_section(writer, ".text", SHT_PROGBITS, TEXT_OFFSET, end - TEXT_OFFSET),
		 SHF_EXECINSTR);
}

static void place_table(Elf64_Shdr *section, const struct elf_image *image)
{
	allocate(section, 0);
	section->sh_addr += image->tables_address - image->bias - image->tables_offset;
}

/*
 * The tables are in no segment. One would stretch the file over whatever libraries lie between
 * the code and the tables' address, and libdw finds a module by that extent.
 */
static void write_unwind_tables(struct writer *writer, const struct elf_image *image)
{
	__cleanup_vec bytes_t tables = {};
	size_t index_bytes = eh_frame__put(&tables, image->tables_address, image->functions,
					   image->count, JIT_CFI_UNITS);
	size_t frame_bytes = tables.count - index_bytes;
	uint64_t at = image->tables_offset;

	write_at(writer, at, tables.items, tables.count);
	place_table(add_section(writer, ".eh_frame", SHT_PROGBITS, at, frame_bytes), image);
	place_table(
		add_section(writer, ".eh_frame_hdr", SHT_PROGBITS, at + frame_bytes, index_bytes),
		image);
}

static void write_lines(struct writer *writer, const struct elf_image *image)
{
	__cleanup(debug_sections__free) struct debug_sections dwarf = {};

	debug_sections__build(&dwarf, image->functions, image->count, image->bias);
	if (!dwarf.line.count)
		return;
	write_section(writer, ".debug_abbrev", SHT_PROGBITS, &dwarf.abbrev);
	write_section(writer, ".debug_info", SHT_PROGBITS, &dwarf.info);
	write_section(writer, ".debug_line", SHT_PROGBITS, &dwarf.line);
}

static void write_symbols(struct writer *writer, const struct elf_image *image)
{
	__cleanup_vec bytes_t symbols = {};
	__cleanup_vec bytes_t names = {};
	Elf64_Shdr *section;

	bytes__append(&symbols, NULL, sizeof(Elf64_Sym));
	bytes__append(&names, "", 1);
	for (const struct jit_code *code = image->functions; code < image->functions + image->count;
	     code++) {
		Elf64_Sym symbol = {
			.st_name = bytes__append(&names, code->name, strlen(code->name) + 1),
			.st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
			.st_shndx = TEXT_SECTION,
			.st_value = code->start - image->bias,
			.st_size = code->size,
		};

		bytes__append(&symbols, &symbol, sizeof(symbol));
	}
	section = write_section(writer, ".symtab", SHT_SYMTAB, &symbols);
	section->sh_link = writer->sections.count;
	section->sh_info = 1;
	section->sh_entsize = sizeof(Elf64_Sym);
	section->sh_addralign = 8;
	write_section(writer, ".strtab", SHT_STRTAB, &names);
}

static Elf64_Phdr segment(uint32_t type, uint32_t flags, uint64_t offset, uint64_t size,
			  uint64_t alignment)
{
	return (Elf64_Phdr){ type, flags, offset, offset, offset, size, size, alignment };
}

static void write_headers(struct writer *writer, const struct elf_image *image,
			  uint64_t loaded_bytes)
{
	struct first_page page = {
		.header = {
			.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
			.e_type = ET_DYN,
			.e_machine = arch->elf.machine,
			.e_version = EV_CURRENT,
			.e_phoff = offsetof(struct first_page, segments),
			.e_shoff = roundup(writer->at, 8),
			.e_ehsize = sizeof(Elf64_Ehdr),
			.e_phentsize = sizeof(Elf64_Phdr),
			.e_phnum = ARRAY_SIZE(page.segments),
			.e_shentsize = sizeof(Elf64_Shdr),
			.e_shnum = writer->sections.count,
			.e_shstrndx = writer->sections.count - 1,
		},
		.segments = {
			segment(PT_LOAD, PF_R | PF_X, 0, loaded_bytes, PAGE_BYTES),
			segment(PT_NOTE, PF_R, offsetof(struct first_page, note), sizeof(page.note), 4),
		},
		.note = { .header = { sizeof("GNU"), BUILD_ID_BYTES, NT_GNU_BUILD_ID }, .name = "GNU" },
	};

	memcpy(page.note.id, image->build_id, BUILD_ID_BYTES);
	write_at(writer, page.header.e_shoff, writer->sections.items,
		 writer->sections.count * sizeof(Elf64_Shdr));
	write_at(writer, 0, &page, offsetof(struct first_page, note) + sizeof(page.note));
}

int elf_image__write(const struct elf_image *image, FILE *out)
{
	struct writer writer = { .out = out };
	uint64_t loaded_bytes;
	Elf64_Shdr *note;

	add_section(&writer, "", SHT_NULL, 0, 0);
	write_text(&writer, image);
	loaded_bytes = writer.at;
	note = add_section(&writer, ".note.gnu.build-id", SHT_NOTE,
			   offsetof(struct first_page, note), sizeof(struct build_id_note));
	note->sh_addralign = 4;
	allocate(note, 0);
	if (has_tables(image))
		write_unwind_tables(&writer, image);
	write_lines(&writer, image);
	write_symbols(&writer, image);
	write_section(&writer, ".shstrtab", SHT_STRTAB, &writer.section_names);
	write_headers(&writer, image, loaded_bytes);
	vec_free(&writer.sections);
	vec_free(&writer.section_names);
	return fflush(out) ? -errno : 0;
}
