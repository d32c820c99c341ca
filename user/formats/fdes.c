// SPDX-License-Identifier: BSD-2-Clause
/* libdw splits the section into entries, and leaves the encoded addresses to its caller. */
#include "formats/fdes.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#define MAX_CIE_BYTES 256
#define MAX_UNIT 8
#define FORMAT_MASK 0x0f

static const unsigned char ident[EI_NIDENT] = { [EI_CLASS] = ELFCLASS64, [EI_DATA] = ELFDATA2LSB };

struct cie {
	uint8_t encoding;
	bool has_augmentation;
	Dwarf_CIE parsed;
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

static bool is_for_this_processor(const Dwarf_CIE *cie)
{
	return cie->code_alignment_factor <= MAX_UNIT && cie->data_alignment_factor < 0 &&
	       cie->data_alignment_factor >= -MAX_UNIT &&
	       cie->return_address_register == arch->return_address;
}

/* Does it start from the state right after a call, and count as struct jit_code does? */
static bool is_standard(const struct fde_entry *entry)
{
	uint8_t at_call[ENTRY_CFI_BYTES];
	size_t at = eh_frame__entry_cfi(at_call);

	if (memcmp(&entry->units, &JIT_CFI_UNITS, sizeof(entry->units)) != 0 || !entry->initial ||
	    entry->initial_size < at || memcmp(entry->initial, at_call, at) != 0)
		return false;
	while (at < entry->initial_size && entry->initial[at] == DW_CFA_nop)
		at++;
	return at == entry->initial_size;
}

static bool read_cie(Elf_Data *section, Dwarf_Off offset, struct cie *cie)
{
	Dwarf_CFI_Entry entry;
	Dwarf_Off next;
	size_t at = 0;

	if (offset > section->d_size - sizeof(uint32_t) ||
	    load_as(uint32_t, (char *)section->d_buf + offset) > MAX_CIE_BYTES ||
	    dwarf_next_cfi(ident, section, true, offset, &next, &entry) ||
	    !dwarf_cfi_cie_p(&entry) ||
	    entry.cie.initial_instructions > entry.cie.initial_instructions_end)
		return false;
	*cie = (struct cie){ DW_EH_PE_absptr, entry.cie.augmentation[0] == 'z', entry.cie };
	if (!cie->has_augmentation)
		return !entry.cie.augmentation[0];
	for (const char *letter = entry.cie.augmentation + 1;
	     *letter && at < entry.cie.augmentation_data_size; letter++) {
		uint8_t encoding = entry.cie.augmentation_data[at];

		if (*letter == 'R')
			cie->encoding = encoding;
		if (*letter == 'P' && !encoded_bytes(encoding))
			return false;
		at += *letter == 'P' ? 1 + encoded_bytes(encoding) : !strchr("SBG", *letter);
	}
	return encoded_bytes(cie->encoding);
}

static bool read_fde(const struct eh_section *section, const Dwarf_FDE *raw, const struct cie *cie,
		     struct fde_entry *entry)
{
	size_t width = encoded_bytes(cie->encoding), size = raw->end - raw->start;
	struct jit_fde *fde = &entry->fde;
	size_t at = 2 * width;

	if (at + cie->has_augmentation > size)
		return false;
	if (cie->has_augmentation)
		at += raw->start[at] < 0x80 ? 1U + raw->start[at] : size;
	fde->start_at = raw->start - (const uint8_t *)section->data;
	fde->start = decode(raw->start, cie->encoding);
	fde->size = decode(raw->start + width, cie->encoding);
	if (is_for_this_processor(&cie->parsed) && at <= size) {
		entry->initial = cie->parsed.initial_instructions;
		entry->initial_size = cie->parsed.initial_instructions_end - entry->initial;
		entry->own = raw->start + at;
		entry->own_size = size - at;
		entry->units = (struct cfi_units){ cie->parsed.code_alignment_factor,
						   -cie->parsed.data_alignment_factor };
		entry->is_signal = strchr(cie->parsed.augmentation, 'S');
	}
	if (is_standard(entry)) {
		fde->cfi = entry->own;
		fde->cfi_size = entry->own_size;
	}
	switch (cie->encoding & ~FORMAT_MASK) {
	case DW_EH_PE_pcrel:
		fde->start += section->address + fde->start_at;
		return true;
	case DW_EH_PE_textrel:
		fde->start += section->text;
		return true;
	default:
		return cie->encoding <= FORMAT_MASK;
	}
}

bool eh_section__next(const struct eh_section *section, size_t *at, struct fde_entry *entry)
{
	Elf_Data data = { .d_buf = (void *)section->data, .d_size = section->size };

	while (*at + sizeof(uint32_t) <= section->size) {
		Dwarf_CFI_Entry raw;
		Dwarf_Off next;
		struct cie cie;

		/* JITLink can leave a zero word where it has dropped a dead function. */
		if (!load_as(uint32_t, (const char *)section->data + *at)) {
			*at += sizeof(uint32_t);
			continue;
		}
		if (dwarf_next_cfi(ident, &data, true, *at, &next, &raw) || next <= *at)
			return false;
		*entry = (struct fde_entry){ .offset = *at };
		*at = MIN(next, section->size);
		if (!dwarf_cfi_cie_p(&raw) && raw.fde.start <= raw.fde.end &&
		    read_cie(&data, raw.fde.CIE_pointer, &cie) &&
		    read_fde(section, &raw.fde, &cie, entry) && entry->fde.size)
			return true;
	}
	return false;
}

void fdes__parse(fdes_t *fdes, const void *data, size_t size, uint64_t address, uint64_t text)
{
	const struct eh_section section = { data, size, address, text };
	struct fde_entry entry;

	for (size_t at = 0; eh_section__next(&section, &at, &entry);)
		*vec_add(fdes) = entry.fde;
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
