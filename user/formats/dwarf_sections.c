// SPDX-License-Identifier: BSD-2-Clause
#include "formats/dwarf_sections.h"

#include <gelf.h>
#include <sys/stat.h>
#include <zlib.h>
#include <zstd.h>

#include "arch/arch.h"
#include "base/files.h"

#define MAX_SECTION_NAMES_BYTES (16U << 20)
#define MAX_STRING_BYTES 4096
#define COMPRESSED_BY_ZSTD 2 /* ELFCOMPRESS_ZSTD, from glibc 2.37 */
#define FIRST_RESERVED_LENGTH 0xfffffff0 /* such as the mark of 64-bit DWARF */

static const char *const section_names[NR_DEBUG_SECTIONS] = {
	[DEBUG_INFO] = ".debug_info",
	[DEBUG_LINE] = ".debug_line",
	[DEBUG_STR] = ".debug_str",
	[DEBUG_ABBREV] = ".debug_abbrev",
	[DEBUG_ADDR] = ".debug_addr",
	[DEBUG_LINE_STR] = ".debug_line_str",
	[DEBUG_RANGES] = ".debug_ranges",
	[DEBUG_RNGLISTS] = ".debug_rnglists",
	[DEBUG_STR_OFFSETS] = ".debug_str_offsets",
};

enum dwarf_section_id dwarf_section__id(const char *name)
{
	enum dwarf_section_id id = 0;

	while (id < NR_DEBUG_SECTIONS && strcmp(name, section_names[id]) != 0)
		id++;
	return id;
}

uint8_t *dwarf_sections__make(struct dwarf_sections *sections, enum dwarf_section_id id,
			      size_t size)
{
	sections->held_bytes += size;
	sections->all[id].size = size;
	return sections->all[id].bytes = xcalloc(size + DEBUG_PADDING_BYTES, 1);
}

static bool unpack(uint32_t type, uint8_t *out, size_t size, const uint8_t *in, size_t in_size)
{
	uLongf made = size;

	if (type == COMPRESSED_BY_ZSTD)
		return ZSTD_decompress(out, size, in, in_size) == size;
	return type == ELFCOMPRESS_ZLIB && uncompress(out, &made, in, in_size) == Z_OK &&
	       made == size;
}

static int read_compressed(struct dwarf_sections *sections, enum dwarf_section_id id,
			   const GElf_Shdr *header, size_t room)
{
	__cleanup_free uint8_t *packed = NULL;
	size_t size = header->sh_size - sizeof(Elf64_Chdr);
	Elf64_Chdr head;

	if (header->sh_size < sizeof(head) ||
	    file__read_at(sections->fd, &head, sizeof(head), header->sh_offset))
		return -EBADMSG;
	if (size > room || head.ch_size > room)
		return -E2BIG;
	packed = xrealloc(NULL, size);
	if (file__read_at(sections->fd, packed, size, header->sh_offset + sizeof(head)) ||
	    !unpack(head.ch_type, dwarf_sections__make(sections, id, head.ch_size), head.ch_size,
		    packed, size))
		return -EBADMSG;
	return 0;
}

static int add_section(struct dwarf_sections *sections, enum dwarf_section_id id,
		       const GElf_Shdr *header, size_t room)
{
	size_t size = header->sh_size;

	if (header->sh_flags & SHF_COMPRESSED)
		return read_compressed(sections, id, header, room);
	if (size > (id > DEBUG_STR ? room : UINT32_MAX))
		return -E2BIG;
	if (id > DEBUG_STR)
		return file__read_at(sections->fd, dwarf_sections__make(sections, id, size), size,
				     header->sh_offset);
	sections->all[id] = (struct dwarf_section){ NULL, size, header->sh_offset };
	if (id == DEBUG_STR && !(sections->blank_strings = calloc(size + DEBUG_PADDING_BYTES, 1)))
		return -E2BIG;
	return 0;
}

static void find_headers(Elf *elf, uint64_t file_size, GElf_Shdr found[NR_DEBUG_SECTIONS])
{
	GElf_Shdr header;
	size_t names;

	if (elf_getshdrstrndx(elf, &names) || !gelf_getshdr(elf_getscn(elf, names), &header) ||
	    header.sh_size > MAX_SECTION_NAMES_BYTES || (header.sh_flags & SHF_COMPRESSED))
		return;
	for (Elf_Scn *each = NULL;
	     (each = elf_nextscn(elf, each)) && gelf_getshdr(each, &header);) {
		enum dwarf_section_id id =
			dwarf_section__id(elf_strptr(elf, names, header.sh_name) ?: "");

		if (id < NR_DEBUG_SECTIONS && header.sh_type != SHT_NOBITS &&
		    header.sh_offset <= file_size && header.sh_size <= file_size - header.sh_offset)
			found[id] = header;
	}
}

int dwarf_sections__open(struct dwarf_sections *sections, int fd, size_t max_bytes)
{
	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
	GElf_Shdr headers[NR_DEBUG_SECTIONS] = {};
	struct stat st;
	int err = 0;

	*sections = (struct dwarf_sections){ .fd = fd };
	if (elf && !fstat(fd, &st))
		find_headers(elf, st.st_size, headers);
	elf_end(elf);
	if (!headers[DEBUG_INFO].sh_size)
		return -ENOENT;
	for (enum dwarf_section_id id = 0; id < NR_DEBUG_SECTIONS && !err; id++) {
		if (headers[id].sh_size)
			err = add_section(sections, id, &headers[id],
					  max_bytes - sections->held_bytes);
	}
	return err;
}

void dwarf_sections__free(struct dwarf_sections *sections)
{
	for (size_t i = 0; i < NR_DEBUG_SECTIONS; i++)
		free(sections->all[i].bytes);
	free(sections->blank_strings);
	*sections = (struct dwarf_sections){};
}

uint8_t *dwarf_sections__copy(const struct dwarf_sections *sections, enum dwarf_section_id id,
			      uint64_t offset, size_t size)
{
	const struct dwarf_section *section = &sections->all[id];
	__cleanup_free uint8_t *copy = NULL;

	if (!size || offset > section->size || size > section->size - offset)
		return NULL;
	copy = xcalloc(size + DEBUG_PADDING_BYTES, 1);
	if (section->bytes)
		memcpy(copy, section->bytes + offset, size);
	else if (file__read_at(sections->fd, copy, size, section->file_offset + offset))
		return NULL;
	return take(copy, NULL);
}

size_t dwarf_sections__entry_size(const struct dwarf_sections *sections, enum dwarf_section_id id,
				  uint64_t offset)
{
	__cleanup_free uint8_t *field =
		dwarf_sections__copy(sections, id, offset, sizeof(uint32_t));
	size_t length = field ? load_as(uint32_t, field) : 0;

	return length && length < FIRST_RESERVED_LENGTH ? length + sizeof(uint32_t) : 0;
}

char *dwarf_sections__string(const struct dwarf_sections *sections, Dwarf_Attribute *attribute)
{
	const char *text = dwarf_formstring(attribute);
	uint64_t offset = (uintptr_t)text - (uintptr_t)sections->blank_strings;
	size_t size = sections->all[DEBUG_STR].size;

	if (!text)
		return NULL;
	if (sections->blank_strings && offset < size)
		return (char *)dwarf_sections__copy(sections, DEBUG_STR, offset,
						    MIN(size - offset, MAX_STRING_BYTES));
	return xasprintf("%.*s", MAX_STRING_BYTES, text);
}

/* libdw reads only ELF files. This one has a section for each that is shown, of one byte. */
static void make_headers(bytes_t *file, const struct dwarf_section *shown)
{
	Elf64_Shdr headers[NR_DEBUG_SECTIONS + 2] = {};
	Elf64_Ehdr elf = {
		.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
			     EV_CURRENT },
		.e_type = ET_DYN,
		.e_machine = arch->elf.machine,
		.e_version = EV_CURRENT,
		.e_shentsize = sizeof(Elf64_Shdr),
		.e_shstrndx = ARRAY_SIZE(headers) - 1,
		.e_shnum = ARRAY_SIZE(headers),
	};

	bytes__append(file, NULL, sizeof(elf) + 1);
	for (size_t i = 0; i < NR_DEBUG_SECTIONS; i++) {
		const char *name = section_names[i];

		if (shown[i].size)
			headers[i + 1] = (Elf64_Shdr){ bytes__append(file, name, strlen(name) + 1) -
							       sizeof(elf),
						       SHT_PROGBITS, .sh_size = 1 };
	}
	headers[elf.e_shstrndx] = (Elf64_Shdr){ .sh_type = SHT_STRTAB,
						.sh_offset = sizeof(elf),
						.sh_size = file->count - sizeof(elf) };
	elf.e_shoff = bytes__align(file, 8);
	bytes__append(file, headers, sizeof(headers));
	memcpy(file->items, &elf, sizeof(elf));
}

static bool set_data(Elf_Data *data, const struct dwarf_section *section)
{
	if (data) {
		data->d_buf = section->bytes;
		data->d_size = section->size;
	}
	return data;
}

bool debug_view__open(struct debug_view *view, const struct dwarf_section shown[NR_DEBUG_SECTIONS])
{
	make_headers(&view->headers, shown);
	view->elf = elf_memory((char *)view->headers.items, view->headers.count);
	for (size_t i = 0; view->elf && i < NR_DEBUG_SECTIONS; i++) {
		Elf_Scn *section = elf_getscn(view->elf, i + 1);

		/* Which of the two libdw asks for depends on its version. */
		if (shown[i].size && (!set_data(elf_getdata(section, NULL), &shown[i]) ||
				      !set_data(elf_rawdata(section, NULL), &shown[i])))
			return false;
	}
	view->dwarf = view->elf ? dwarf_begin_elf(view->elf, DWARF_C_READ, NULL) : NULL;
	return view->dwarf;
}

void debug_view__close(struct debug_view *view)
{
	dwarf_end(take(view->dwarf, NULL));
	elf_end(take(view->elf, NULL));
	vec_free(&view->headers);
}
