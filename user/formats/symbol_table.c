// SPDX-License-Identifier: BSD-2-Clause
#include "formats/symbol_table.h"

#include <gelf.h>

#include "base/search.h"

#define MAX_TABLE_BYTES (256U << 20)
#define MAX_NAME_BYTES 4096

/* One of the names that an address has. */
struct alias {
	uint64_t start;
	uint64_t end;
	const char *name;
	uint32_t rank; /* the lowest is used */
	uint32_t order; /* and of those, the first */
};

typedef VEC(struct alias) aliases_t;

static int compare_aliases(const void *first, const void *second)
{
	const struct alias *a = first, *b = second;
	int order = COMPARE(a->start, b->start) ?: COMPARE(a->rank, b->rank);

	return order ?: COMPARE(a->order, b->order);
}

static void add_alias(aliases_t *aliases, struct alias alias)
{
	alias.rank += alias.name[0] == '_';
	alias.order = aliases->count;
	*vec_add(aliases) = alias;
}

/* Only one name of each address is copied: .dynsym repeats much of .symtab. */
static void add_best(struct symbol_table *table, aliases_t *aliases)
{
	vec_sort(aliases, compare_aliases);
	vec_for_each(alias, aliases) {
		size_t name;

		if (table->names.count > MAX_TABLE_BYTES)
			break;
		if (alias != aliases->items && alias->start == alias[-1].start)
			continue;
		name = bytes__append(&table->names, alias->name,
				     strnlen(alias->name, MAX_NAME_BYTES));
		bytes__append(&table->names, NULL, 1);
		*vec_add(&table->symbols) = (struct table_symbol){ alias->start, alias->end, name };
	}
}

/* Like perf, this prefers a name with a size, then one that is not weak, then a global one. */
static int rank_of(const GElf_Sym *symbol)
{
	int binding = GELF_ST_BIND(symbol->st_info);

	return 8 * !symbol->st_size + (binding == STB_GLOBAL ? 0 : binding == STB_WEAK ? 4 : 2);
}

static void add_elf_table(aliases_t *aliases, Elf *elf, Elf_Scn *section, const GElf_Shdr *header)
{
	Elf_Data *data = NULL;
	GElf_Shdr strings, code;
	GElf_Sym symbol;

	if (header->sh_size <= MAX_TABLE_BYTES &&
	    gelf_getshdr(elf_getscn(elf, header->sh_link), &strings) &&
	    strings.sh_size <= MAX_TABLE_BYTES && !(strings.sh_flags & SHF_COMPRESSED))
		data = elf_getdata(section, NULL);
	for (int i = 1; data && gelf_getsym(data, i, &symbol); i++) {
		const char *name = elf_strptr(elf, header->sh_link, symbol.st_name);
		uint64_t end = symbol.st_value + symbol.st_size;

		if (!name || !*name || !gelf_getshdr(elf_getscn(elf, symbol.st_shndx), &code) ||
		    !(code.sh_flags & SHF_EXECINSTR))
			continue;
		/* One without a size lasts until the next, which only .symtab is sure to have. */
		if (!symbol.st_size && header->sh_type == SHT_SYMTAB &&
		    GELF_ST_TYPE(symbol.st_info) == STT_FUNC)
			end = code.sh_addr + code.sh_size;
		if (end > symbol.st_value)
			add_alias(aliases,
				  (struct alias){ symbol.st_value, end, name, rank_of(&symbol) });
	}
}

void symbol_table__add_elf(struct symbol_table *table, Elf *elf)
{
	bool seen_full = false, seen_dynamic = false;
	__cleanup_vec aliases_t aliases = {};
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (gelf_getshdr(section, &header) &&
		    ((header.sh_type == SHT_SYMTAB && !take(seen_full, true)) ||
		     (header.sh_type == SHT_DYNSYM && !take(seen_dynamic, true))))
			add_elf_table(&aliases, elf, section, &header);
	}
	add_best(table, &aliases);
}

/*
 * A line is "ADDRESS TYPE NAME", and then "\t[MODULE]" for a module. There are no sizes, and code
 * that has been unloaded leaves a gap, so a function lasts only up to the next of its own module.
 * BPF programs come and go too fast to be named afterwards.
 */
void symbol_table__add_kallsyms(struct symbol_table *table, FILE *kallsyms)
{
	__cleanup_vec aliases_t aliases = {};
	__cleanup_free char *text = NULL;
	size_t capacity = 0;

	if (getdelim(&text, &capacity, '\0', kallsyms) <= 0)
		return;
	for (char *line, *rest, *unread = text; (line = strsep(&unread, "\n"));) {
		uint64_t start = strtoull(line, &rest, 16);

		if (start && strlen(rest) > 3 && strchr("tTwW", rest[1]) && !strstr(rest, "[bpf]"))
			add_alias(&aliases,
				  (struct alias){ start, start, rest + 3, rest[1] == 'T' ? 0 : 2 });
	}
	add_best(table, &aliases);
	for (size_t i = 0; i < table->symbols.count; i++) {
		struct table_symbol *symbol = &table->symbols.items[i];
		char *names = (char *)table->names.items;
		char *module = strchrnul(names + symbol->name, '\t');

		if (i + 1 < table->symbols.count &&
		    !strcmp(module, strchrnul(names + symbol[1].name, '\t')))
			symbol->end = symbol[1].start;
		*module = '\0';
	}
}

const char *symbol_table__find(const struct symbol_table *table, uint64_t address, uint64_t *start)
{
	size_t before = vec_count_leading(symbol, &table->symbols, symbol->start <= address);
	const struct table_symbol *last = before ? &table->symbols.items[before - 1] : NULL;

	if (!last || address >= last->end)
		return NULL;
	*start = last->start;
	return (const char *)table->names.items + last->name;
}

bool symbol_table__has(const struct symbol_table *table, const char *name)
{
	vec_for_each(symbol, &table->symbols) {
		if (!strcmp((const char *)table->names.items + symbol->name, name))
			return true;
	}
	return false;
}

void symbol_table__free(struct symbol_table *table)
{
	vec_free(&table->symbols);
	vec_free(&table->names);
}
