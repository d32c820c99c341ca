// SPDX-License-Identifier: BSD-2-Clause
/* libdw splits the section into entries, and leaves the encoded addresses to its caller. */
#include "formats/fdes.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "formats/eh_frame.h"

#define MAX_CIE_BYTES 256
#define FORMAT_MASK 0x0f

static const unsigned char ident[EI_NIDENT] = { [EI_CLASS] = ELFCLASS64, [EI_DATA] = ELFDATA2LSB };

struct cie {
	uint8_t encoding;
	bool has_augmentation;
	bool is_standard;
};

/* 0 for the variable-length formats, which no JIT uses for an address. */
static size_t encoded_bytes(uint8_t encoding)
{
	switch (encoding & FORMAT_MASK & ~DW_EH_PE_signed) {
	case DW_EH_PE_udata4:
		return 4;
	case DW_EH_PE_absptr:
	case DW_EH_PE_udata8:
		return 8;
	default:
		return 0;
	}
}

static uint64_t decode(const uint8_t *at, uint8_t encoding)
{
	if (encoded_bytes(encoding) == 8)
		return load_as(uint64_t, at);
	return encoding & DW_EH_PE_signed ? (uint64_t)load_as(int32_t, at) : load_as(uint32_t, at);
}

static bool is_standard(const Dwarf_CIE *cie)
{
	static const uint8_t at_call[] = { DW_CFA_def_cfa, DWARF_RSP, 8, DW_CFA_offset | DWARF_RIP,
					   1 };
	const uint8_t *at = cie->initial_instructions, *end = cie->initial_instructions_end;

	if (cie->code_alignment_factor != 1 || cie->data_alignment_factor != -8 ||
	    cie->return_address_register != DWARF_RIP || end - at < (ptrdiff_t)sizeof(at_call) ||
	    memcmp(at, at_call, sizeof(at_call)) != 0)
		return false;
	for (at += sizeof(at_call); at < end && *at == DW_CFA_nop;)
		at++;
	return at == end;
}

static bool read_cie(Elf_Data *section, Dwarf_Off offset, struct cie *cie)
{
	Dwarf_CFI_Entry entry;
	Dwarf_Off next;
	size_t at = 0;

	if (offset > section->d_size - sizeof(uint32_t) ||
	    load_as(uint32_t, (char *)section->d_buf + offset) > MAX_CIE_BYTES ||
	    dwarf_next_cfi(ident, section, true, offset, &next, &entry) || !dwarf_cfi_cie_p(&entry))
		return false;
	*cie = (struct cie){ DW_EH_PE_absptr, entry.cie.augmentation[0] == 'z',
			     is_standard(&entry.cie) };
	if (!cie->has_augmentation)
		return !entry.cie.augmentation[0];
	for (const char *letter = entry.cie.augmentation + 1;
	     *letter && at < entry.cie.augmentation_data_size; letter++) {
		uint8_t encoding = entry.cie.augmentation_data[at];

		if (*letter == 'R')
			cie->encoding = encoding;
		if (*letter == 'P' && !encoded_bytes(encoding))
			return false;
		at += *letter == 'P' ? 1 + encoded_bytes(encoding) : *letter != 'S';
	}
	return encoded_bytes(cie->encoding);
}

static bool read_fde(const Dwarf_FDE *entry, const struct cie *cie, uint64_t field_address,
		     uint64_t text, struct jit_fde *fde)
{
	size_t width = encoded_bytes(cie->encoding), size = entry->end - entry->start;
	size_t at = 2 * width;

	if (at + cie->has_augmentation > size)
		return false;
	if (cie->has_augmentation)
		at += entry->start[at] < 0x80 ? 1U + entry->start[at] : size;
	fde->start = decode(entry->start, cie->encoding);
	fde->size = decode(entry->start + width, cie->encoding);
	if (cie->is_standard && at <= size) {
		fde->cfi = entry->start + at;
		fde->cfi_size = size - at;
	}
	switch (cie->encoding & ~FORMAT_MASK) {
	case DW_EH_PE_pcrel:
		fde->start += field_address;
		return true;
	case DW_EH_PE_textrel:
		fde->start += text;
		return true;
	default:
		return cie->encoding <= FORMAT_MASK;
	}
}

void fdes__parse(fdes_t *fdes, const void *data, size_t size, uint64_t address, uint64_t text)
{
	Elf_Data section = { .d_buf = (void *)data, .d_size = size };
	Dwarf_CFI_Entry entry;

	for (Dwarf_Off at = 0, next; at + sizeof(uint32_t) <= size; at = next) {
		struct jit_fde fde = {};
		struct cie cie;

		/* JITLink can leave a zero word where it has dropped a dead function. */
		next = at + sizeof(uint32_t);
		if (!load_as(uint32_t, (const char *)data + at))
			continue;
		if (dwarf_next_cfi(ident, &section, true, at, &next, &entry) || next <= at)
			return;
		if (dwarf_cfi_cie_p(&entry) || entry.fde.start > entry.fde.end ||
		    !read_cie(&section, entry.fde.CIE_pointer, &cie))
			continue;
		fde.start_at = entry.fde.start - (const uint8_t *)data;
		if (read_fde(&entry.fde, &cie, address + fde.start_at, text, &fde) && fde.size)
			*vec_add(fdes) = fde;
	}
}

int fdes__compare_starts(const void *first, const void *second)
{
	const struct jit_fde *a = first, *b = second;

	return COMPARE(a->start, b->start);
}

const struct jit_fde *fdes__starting_at(const fdes_t *fdes, uint64_t start)
{
	struct jit_fde key = { .start = start };

	if (!fdes->count)
		return NULL;
	return bsearch(&key, fdes->items, fdes->count, sizeof(key), fdes__compare_starts);
}
