// SPDX-License-Identifier: BSD-2-Clause
#include "formats/debug_unit.h"

#include <dwarf.h>

/* libdw keeps what it has read of a unit's abbreviations. Compilers need a tenth of this. */
#define MAX_ABBREV_BYTES (256U << 10)
#define MAX_UNIT_BYTES (64U << 20)
#define MIN_HEADER_BYTES 12

/* Where the unit's header says that its abbreviations start. */
static size_t abbrev_offset(const uint8_t *header)
{
	uint16_t version = load_as(uint16_t, header + 4);

	return load_as(uint32_t, header + (version < 5 ? 6 : 8));
}

bool debug_unit__open(struct debug_unit *unit, const struct dwarf_sections *sections,
		      uint64_t offset, size_t size)
{
	struct dwarf_section shown[NR_DEBUG_SECTIONS];
	size_t header_size;

	*unit = (struct debug_unit){ sections, offset, size };
	if (size >= MIN_HEADER_BYTES && size <= MAX_UNIT_BYTES)
		unit->bytes = dwarf_sections__copy(sections, DEBUG_INFO, offset, size);
	if (!unit->bytes)
		return false;
	memcpy(unit->bytes, &(uint32_t){ size - sizeof(uint32_t) }, sizeof(uint32_t));
	memcpy(shown, sections->all, sizeof(shown));
	shown[DEBUG_INFO] = (struct dwarf_section){ unit->bytes, size };
	shown[DEBUG_LINE].size = 0;
	shown[DEBUG_STR].bytes = shown[DEBUG_STR].bytes ?: sections->blank_strings;
	shown[DEBUG_ABBREV].size =
		MIN(shown[DEBUG_ABBREV].size, abbrev_offset(unit->bytes) + MAX_ABBREV_BYTES);
	return debug_view__open(&unit->view, shown) &&
	       !dwarf_nextcu(unit->view.dwarf, 0, &(Dwarf_Off){ 0 }, &header_size, NULL, NULL,
			     NULL) &&
	       dwarf_offdie(unit->view.dwarf, header_size, &unit->root);
}

void debug_unit__close(struct debug_unit *unit)
{
	debug_view__close(&unit->view);
	free(unit->bytes);
	*unit = (struct debug_unit){};
}

bool debug_unit__entry(const struct debug_unit *unit, uint64_t offset, Dwarf_Die *entry)
{
	return dwarf_offdie(unit->view.dwarf, offset - unit->offset, entry);
}

uint64_t debug_unit__reference(const struct debug_unit *unit, Dwarf_Die *entry, unsigned int name)
{
	Dwarf_Attribute attribute;
	Dwarf_Die target;

	if (!dwarf_attr(entry, name, &attribute))
		return 0;
	/* It counts from the start of the section, which libdw does not see. */
	if (attribute.form == DW_FORM_ref_addr)
		return load_as(uint32_t, attribute.valp);
	return dwarf_formref_die(&attribute, &target) ? unit->offset + dwarf_dieoffset(&target) : 0;
}

/* libdw would check it against the section, which it does not see. */
bool debug_unit__line_table(struct debug_unit *unit, uint64_t *offset)
{
	Dwarf_Attribute attribute;

	if (!dwarf_attr(&unit->root, DW_AT_stmt_list, &attribute) ||
	    (attribute.form != DW_FORM_sec_offset && attribute.form != DW_FORM_data4))
		return false;
	*offset = load_as(uint32_t, attribute.valp);
	return true;
}

char *debug_unit__string(const struct debug_unit *unit, Dwarf_Die *entry, unsigned int name)
{
	Dwarf_Attribute attribute;

	return dwarf_sections__string(unit->sections, dwarf_attr(entry, name, &attribute));
}
