// SPDX-License-Identifier: BSD-2-Clause
/* libdw only reads DWARF. This writes version 4, which every reader knows. */
#include "formats/debug_line.h"

#include <dwarf.h>

#include "base/hash.h"
#include "formats/leb128.h"

#define DWARF_VERSION 4
#define UNIT_ABBREVIATION 1
#define UNIT_NAME "<jit>"

struct source_file {
	UT_hash_handle hh;
	uint32_t number;
};

struct line_table {
	struct source_file *files;
	bytes_t file_names;
	bytes_t program;
};

/* clang-format off */
static const uint8_t abbreviations[] = {
	UNIT_ABBREVIATION, DW_TAG_compile_unit, DW_CHILDREN_no,
	DW_AT_stmt_list, DW_FORM_sec_offset,
	DW_AT_low_pc, DW_FORM_addr,
	DW_AT_high_pc, DW_FORM_data8,
	DW_AT_name, DW_FORM_string,
	0, 0,
	0,
};

static const uint8_t line_parameters[] = {
	1, 1, 1,	/* instruction length, operations in one, rows are statements */
	0, 1,		/* line base and range, for the special opcodes that are not used */
	13, 0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1,	/* the standard opcodes' operand counts */
	0,		/* no folders */
};
/* clang-format on */

struct unit {
	uint32_t length;
	uint16_t version;
	uint32_t abbreviations;
	uint8_t address_size;
	uint8_t abbreviation;
	uint32_t line_table;
	uint64_t start;
	uint64_t size;
	char name[sizeof(UNIT_NAME)];
} __attribute__((packed));

struct line_header {
	uint32_t length;
	uint16_t version;
	uint32_t header_length;
} __attribute__((packed));

static uint32_t file_number(struct line_table *table, const char *name)
{
	struct source_file *file;

	/* An empty name would end the list. */
	name = *name ? name : "?";
	HASH_FIND(hh, table->files, name, strlen(name), file);
	if (file)
		return file->number;
	file = xcalloc(1, sizeof(*file));
	file->number = HASH_COUNT(table->files) + 1;
	HASH_ADD_KEYPTR(hh, table->files, name, strlen(name), file);
	bytes__append(&table->file_names, name, strlen(name) + 1);
	bytes__append(&table->file_names, NULL, 3); /* folder, time, size */
	return file->number;
}

static void put_opcode(bytes_t *program, uint8_t opcode, uint64_t operand)
{
	bytes__put(program, uint8_t, opcode);
	bytes__put_uleb128(program, operand);
}

static void put_extended(bytes_t *program, uint8_t opcode, const void *operand, size_t size)
{
	put_opcode(program, 0, size + 1);
	bytes__put(program, uint8_t, opcode);
	bytes__append(program, operand, size);
}

static void put_sequence(struct line_table *table, const struct jit_code *code, uint64_t address)
{
	struct jit_line state = { .line = 1 };
	bytes_t *program = &table->program;

	put_extended(program, DW_LNE_set_address, &address, sizeof(address));
	for (const struct jit_line *row = code->lines; row < code->lines + code->nr_lines; row++) {
		if (row->file != state.file)
			put_opcode(program, DW_LNS_set_file, file_number(table, row->file));
		put_opcode(program, DW_LNS_advance_pc, row->offset - state.offset);
		bytes__put(program, uint8_t, DW_LNS_advance_line);
		bytes__put_sleb128(program, (int64_t)row->line - state.line);
		bytes__put(program, uint8_t, DW_LNS_copy);
		state = *row;
	}
	put_opcode(program, DW_LNS_advance_pc, code->size - state.offset);
	put_extended(program, DW_LNE_end_sequence, NULL, 0);
}

static void put_table(bytes_t *out, const struct line_table *table)
{
	struct line_header header = {
		.version = DWARF_VERSION,
		.header_length = sizeof(line_parameters) + table->file_names.count + 1,
	};

	header.length = sizeof(header) - sizeof(header.length) + header.header_length +
			table->program.count;
	bytes__append(out, &header, sizeof(header));
	bytes__append(out, line_parameters, sizeof(line_parameters));
	bytes__append(out, table->file_names.items, table->file_names.count);
	bytes__put(out, uint8_t, 0);
	bytes__append(out, table->program.items, table->program.count);
}

static void free_table(struct line_table *table)
{
	hash_free(table->files, free);
	vec_free(&table->file_names);
	vec_free(&table->program);
}

void debug_sections__build(struct debug_sections *sections, const struct jit_code *functions,
			   size_t count, uint64_t bias)
{
	__cleanup(free_table) struct line_table table = {};
	const struct jit_code *last = &functions[count - 1];
	struct unit unit = {
		.length = sizeof(unit) - sizeof(unit.length),
		.version = DWARF_VERSION,
		.address_size = sizeof(uint64_t),
		.abbreviation = UNIT_ABBREVIATION,
		.start = functions->start - bias,
		.size = last->start + last->size - functions->start,
		.name = UNIT_NAME,
	};

	*sections = (struct debug_sections){};
	for (const struct jit_code *code = functions; code <= last; code++) {
		if (code->nr_lines)
			put_sequence(&table, code, code->start - bias);
	}
	if (!table.program.count)
		return;
	bytes__append(&sections->abbrev, abbreviations, sizeof(abbreviations));
	bytes__append(&sections->info, &unit, sizeof(unit));
	put_table(&sections->line, &table);
}

void debug_sections__free(struct debug_sections *sections)
{
	vec_free(&sections->abbrev);
	vec_free(&sections->info);
	vec_free(&sections->line);
}
