// SPDX-License-Identifier: BSD-2-Clause
#include "formats/eh_frame.h"

#include <dwarf.h>

#define PCREL_32 (DW_EH_PE_pcrel | DW_EH_PE_sdata4)

struct cie {
	uint32_t length, id;
	uint8_t version;
	char augmentation[3];
	uint8_t code_alignment, data_alignment, return_column;
	uint8_t augmentation_size, start_encoding;
	uint8_t instructions[ENTRY_CFI_BYTES + 2];
};

struct fde {
	uint32_t length;
	uint32_t cie_distance;
	int32_t start;
	uint32_t size;
	uint8_t augmentation_size;
} __attribute__((packed));

struct index_header {
	uint8_t version, frame_encoding, count_encoding, table_encoding;
	int32_t frame;
	uint32_t count;
};

struct index_entry {
	int32_t start;
	int32_t fde;
};

size_t eh_frame__entry_cfi(uint8_t instructions[ENTRY_CFI_BYTES])
{
	const uint8_t all[] = { DW_CFA_def_cfa, arch->sp, arch->entry_cfa_offset,
				DW_CFA_offset | arch->return_address, 1 };
	size_t size = arch__has_link_register() ? 3 : sizeof(all);

	memcpy(instructions, all, size);
	return size;
}

static struct cie make_cie(struct cfi_units units)
{
	struct cie cie = {
		.length = sizeof(cie) - sizeof(cie.length),
		.version = 1,
		.augmentation = "zR",
		.code_alignment = units.code,
		.data_alignment = -units.data & 0x7f,
		.return_column = arch->return_address,
		.augmentation_size = 1,
		.start_encoding = PCREL_32,
	};

	eh_frame__entry_cfi(cie.instructions);
	return cie;
}

size_t eh_frame__put(bytes_t *out, uint64_t address, const struct jit_code *functions, size_t count,
		     struct cfi_units units)
{
	struct cie cie = make_cie(units);
	struct index_header header = {
		1, PCREL_32, DW_EH_PE_udata4, DW_EH_PE_datarel | DW_EH_PE_sdata4, 0, 0
	};
	__cleanup_vec VEC(struct index_entry) index = {};
	size_t base = bytes__append(out, &cie, sizeof(cie));
	int32_t index_at;

	for (const struct jit_code *code = functions; code < functions + count; code++) {
		size_t at = out->count - base,
		       size = roundup(sizeof(struct fde) + code->cfi_size, 8);
		int32_t start = (int32_t)(code->start - address);
		struct fde fde = {
			.length = size - sizeof(fde.length),
			.cie_distance = at + offsetof(struct fde, cie_distance),
			.start = (int32_t)(start - at - offsetof(struct fde, start)),
			.size = code->size,
		};

		if (!code->cfi)
			continue;
		*vec_add(&index) = (struct index_entry){ start, (int32_t)at };
		bytes__append(out, &fde, sizeof(fde));
		bytes__append(out, code->cfi, code->cfi_size);
		bytes__append(out, NULL, size - sizeof(fde) - code->cfi_size);
	}
	bytes__put(out, uint32_t, 0);

	index_at = (int32_t)(out->count - base);
	header.frame = -index_at - (int32_t)offsetof(struct index_header, frame);
	header.count = index.count;
	bytes__append(out, &header, sizeof(header));
	vec_for_each(entry, &index) {
		bytes__put(out, int32_t, entry->start - index_at);
		bytes__put(out, int32_t, entry->fde - index_at);
	}
	return out->count - base - index_at;
}

void eh_frame__take_cfi(const uint8_t *data, size_t size, struct jit_code *code)
{
	struct cie cie = make_cie(JIT_CFI_UNITS);
	size_t fde_size;

	if (size < sizeof(cie) + sizeof(struct fde) || memcmp(data, &cie, sizeof(cie)) != 0)
		return;
	fde_size = load_as(uint32_t, data + sizeof(cie)) + sizeof(uint32_t);
	if (fde_size < sizeof(struct fde) || fde_size > size - sizeof(cie))
		return;
	code->cfi = data + sizeof(cie) + sizeof(struct fde);
	code->cfi_size = fde_size - sizeof(struct fde);
}
