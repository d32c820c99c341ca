/* SPDX-License-Identifier: BSD-2-Clause */
/* The functions of a native binary or of the kernel, by address. */
#ifndef JITSNOOP_SYMBOL_TABLE_H
#define JITSNOOP_SYMBOL_TABLE_H

#include <libelf.h>

#include "base/util.h"

struct table_symbol {
	uint64_t start;
	uint64_t end;
	size_t name; /* an offset in `names` */
};

/* It has one name for each address. All zeros is an empty table. */
struct symbol_table {
	VEC(struct table_symbol) symbols;
	bytes_t names;
};

/* Each fills an empty table. */
void symbol_table__add_elf(struct symbol_table *table, Elf *elf);
void symbol_table__add_kallsyms(struct symbol_table *table, FILE *kallsyms);
/* The name of the function that holds the address, or NULL. */
const char *symbol_table__find(const struct symbol_table *table, uint64_t address, uint64_t *start);
bool symbol_table__has(const struct symbol_table *table, const char *name);
void symbol_table__free(struct symbol_table *table);

#endif
