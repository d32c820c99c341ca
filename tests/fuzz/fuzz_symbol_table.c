// SPDX-License-Identifier: BSD-2-Clause
/* A native binary as export reads and stamps it, or the same bytes as the kernel's symbols. */
#include <assert.h>
#include <sys/mman.h>

#include "base/files.h"
#include "formats/build_id.h"
#include "formats/symbol_table.h"

static void check_and_free(struct symbol_table *table)
{
	vec_for_each(symbol, &table->symbols) {
		uint64_t start;
		const char *name = symbol_table__find(table, symbol->start, &start);

		if (name)
			assert(start == symbol->start && strlen(name) < table->names.count);
	}
	symbol_table__free(table);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	__cleanup_fclose FILE *text = fmemopen((void *)data, size, "r");
	__cleanup_close int fd = memfd_create("binary", 0);
	struct symbol_table table = {};
	Elf *elf;

	elf_version(EV_CURRENT);
	if (!text || file__write(fd, data, size))
		return 0;
	elf = elf_begin(fd, ELF_C_READ, NULL);
	symbol_table__add_elf(&table, elf);
	elf_end(elf);
	check_and_free(&table);
	symbol_table__add_kallsyms(&table, text);
	check_and_free(&table);
	build_id__stamp(fd, &(struct build_id){});
	return 0;
}
