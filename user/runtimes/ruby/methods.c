// SPDX-License-Identifier: BSD-2-Clause
/*
 * The names of methods that are written in C. Such a method has no bytecode: its entry leads to its
 * class, and to an ID, which Ruby's table of symbols turns into text.
 */
#include "runtimes/ruby/ruby.h"

#define IMEMO_METHOD_ENTRY 0x601a
#define DEFINITION_KIND_MASK 0xf
#define DEFINITION_IN_C 1
#define DEFINITION_ID 0x20
#define CLASS_PATH 0x98
#define ID_SCOPE_BITS 4
#define IDS_PER_ARRAY 512
#define WORDS_PER_ID 2
#define MAX_DATA_BYTES (1U << 20)

struct method_entry {
	uint64_t flags, defined_class, definition, called_id, owner;
};

struct symbol_table {
	uint32_t nr_ids;
	uint64_t by_text;
	uint64_t ids; /* an array of arrays, with the text and the Symbol of each ID */
};

/* An operator's ID is its own serial number, which for one character is that character. */
static char *read_id(struct reader *reader, const struct ruby *ruby, uint64_t ids, uint64_t id)
{
	uint64_t serial = id > ruby->layout->last_operator ? id >> ID_SCOPE_BITS : id;
	uint64_t array = ruby__item(reader, ids, serial / IDS_PER_ARRAY);

	return ruby__string(reader,
			    ruby__item(reader, array, serial % IDS_PER_ARRAY * WORDS_PER_ID));
}

static bool is_symbol_table(struct reader *reader, const struct ruby *ruby, uint64_t address)
{
	__cleanup_free char *text = NULL;
	struct symbol_table table;

	reader__copy(reader, address, &table, sizeof(table));
	if (table.nr_ids > IDS_PER_ARRAY && table.by_text >= PAGE_BYTES && table.ids >= PAGE_BYTES)
		text = read_id(reader, ruby, table.ids, '+');
	return text && !strcmp(text, "+");
}

/* The variable is known by what it holds, as a stripped library has no symbol for it. */
void ruby__find_symbol_table(struct jit *jit, struct ruby *ruby)
{
	__cleanup_reader struct reader reader = { jit };
	struct jit_symbol data;

	if (ruby->symbol_table || jit_binary_section(ruby->module->binary, ".data", &data))
		return;
	data.address += ruby->module->bias;
	for (uint64_t at = 0; at < MIN(data.size, MAX_DATA_BYTES) && !reader.lost; at += 8) {
		if (is_symbol_table(&reader, ruby, data.address + at)) {
			ruby->symbol_table = data.address + at;
			return;
		}
	}
}

/* A class that no constant holds has no path, or one such as "#<Module:0x1234>::Name". */
static char *read_class_path(struct reader *reader, uint64_t class)
{
	uint64_t type = RUBY_TYPE(reader__pointer(reader, class));
	__cleanup_free char *path = NULL;

	if (type == RUBY_TYPE_CLASS || type == RUBY_TYPE_MODULE)
		path = ruby__string(reader, reader__pointer(reader, class + CLASS_PATH));
	return path && path[0] != '#' ? take(path, NULL) : NULL;
}

char *ruby__method_in_c(struct reader *reader, const struct ruby *ruby, uint64_t address)
{
	__cleanup_free char *name = NULL, *path = NULL;
	struct method_entry entry;
	uint64_t ids, owner_flags;
	bool is_singleton;

	reader__copy(reader, address, &entry, sizeof(entry));
	if (!ruby->symbol_table || (entry.flags & RUBY_IMEMO_MASK) != IMEMO_METHOD_ENTRY ||
	    (reader__pointer(reader, entry.definition) & DEFINITION_KIND_MASK) != DEFINITION_IN_C)
		return NULL;
	ids = reader__pointer(reader, ruby->symbol_table + offsetof(struct symbol_table, ids));
	name = read_id(reader, ruby, ids,
		       reader__pointer(reader, entry.definition + DEFINITION_ID));
	owner_flags = reader__pointer(reader, entry.owner);
	is_singleton = RUBY_TYPE(owner_flags) == RUBY_TYPE_CLASS &&
		       owner_flags & ruby->layout->singleton_flag;
	if (is_singleton)
		entry.owner = reader__pointer(reader, entry.owner + ruby->layout->singleton_object);
	path = read_class_path(reader, entry.owner);
	if (!name || !path)
		return take(name, NULL);
	return xasprintf("%s%c%s", path, is_singleton ? '.' : '#', name);
}
