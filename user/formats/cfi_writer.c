// SPDX-License-Identifier: BSD-2-Clause
#include "formats/cfi_writer.h"

#include <dwarf.h>

#include "formats/leb128.h"

#define MAX_SHORT_ADVANCE 0x3f

static void put(struct cfi_writer *writer, uint8_t opcode, uint64_t operand)
{
	bytes__put(writer->out, uint8_t, opcode);
	bytes__put_uleb128(writer->out, operand);
}

void cfi_writer__init(struct cfi_writer *writer, bytes_t *out)
{
	*writer = (struct cfi_writer){ out, .cfa = CFI_PLUS(arch->sp, arch->entry_cfa_offset) };
	put(writer, DW_CFA_same_value, arch->fp);
}

void cfi_writer__advance(struct cfi_writer *writer, size_t offset)
{
	writer->offset = MAX(writer->offset, offset);
}

/* False if the rule holds already. Otherwise notes it, and writes the advance to its offset. */
static bool change(struct cfi_writer *writer, struct cfi_place *current, struct cfi_place place)
{
	size_t distance = writer->offset - writer->written_offset;

	if (current->how == place.how && current->reg == place.reg &&
	    current->offset == place.offset)
		return false;
	if (distance > MAX_SHORT_ADVANCE) {
		bytes__put(writer->out, uint8_t, DW_CFA_advance_loc4);
		bytes__put(writer->out, uint32_t, distance);
	} else if (distance) {
		bytes__put(writer->out, uint8_t, DW_CFA_advance_loc | distance);
	}
	writer->written_offset = writer->offset;
	*current = place;
	return true;
}

/* The place's address or, with `loads`, what lies there. Its length comes first. */
static void put_expression(bytes_t *out, struct cfi_place place, bool loads)
{
	size_t length_at = bytes__put(out, uint8_t, 0);

	bytes__put(out, uint8_t, DW_OP_breg0 + place.reg);
	bytes__put_sleb128(out, place.offset);
	if (loads)
		bytes__put(out, uint8_t, DW_OP_deref);
	out->items[length_at] = out->count - length_at - 1;
}

void cfi_writer__set_cfa(struct cfi_writer *writer, struct cfi_place place)
{
	if (!change(writer, &writer->cfa, place))
		return;
	if (place.how == CFI_MEMORY_AT) {
		bytes__put(writer->out, uint8_t, DW_CFA_def_cfa_expression);
		put_expression(writer->out, place, true);
	} else {
		put(writer, DW_CFA_def_cfa, place.reg);
		bytes__put_uleb128(writer->out, (uint32_t)place.offset);
	}
}

void cfi_writer__set_register(struct cfi_writer *writer, int reg, struct cfi_place place)
{
	if (!change(writer, &writer->registers[reg], place))
		return;
	if (place.how == CFI_MEMORY_AT) {
		put(writer, DW_CFA_expression, reg);
		put_expression(writer->out, place, false);
	} else if (place.how == CFI_REGISTER_PLUS) {
		put(writer, DW_CFA_register, reg);
		bytes__put_uleb128(writer->out, place.reg);
	} else if (place.how == CFI_BELOW_CFA) {
		put(writer, DW_CFA_offset | reg, (uint32_t)place.offset / arch->data_alignment);
	} else if (place.how == CFI_NOWHERE) {
		put(writer, DW_CFA_undefined, reg);
	} else if (reg == arch->pc) {
		put(writer, DW_CFA_offset | reg, arch->entry_cfa_offset / arch->data_alignment);
	} else {
		put(writer, DW_CFA_same_value, reg);
	}
}

void cfi_writer__set_row(struct cfi_writer *writer, size_t offset, struct cfi_row row)
{
	cfi_writer__advance(writer, offset);
	cfi_writer__set_cfa(writer, row.cfa);
	cfi_writer__set_register(writer, arch->return_address, row.return_address);
	cfi_writer__set_register(writer, arch->fp, row.fp);
}
