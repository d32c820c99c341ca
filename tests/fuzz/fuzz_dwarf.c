// SPDX-License-Identifier: BSD-2-Clause
/* The DWARF of a native binary, which is cut short once it has been opened and asked about. */
#include <assert.h>
#include <sys/mman.h>

#include "base/files.h"
#include "formats/debug_info.h"

#define CODE_START 0x10000 /* in the seeds */
#define CODE_BYTES 0x200

/* Prints the inlined functions, to show that a seed gets that far. */
static void describe(struct debug_info *info, uint64_t start, uint32_t size)
{
	__cleanup(source_map__free) struct source_map map = {};
	struct jit_code code = {};

	debug_info__describe(info, start, size, &map);
	inlining_builder__attach(&map.inlining, &code);
	vec_for_each(line, &map.lines)
		assert(line->offset < size && strlen(line->file) < SIZE_MAX);
	vec_for_each(scope, &map.inlining.scopes) {
		assert(scope->caller <= scope - map.inlining.scopes.items);
		if (scope->caller)
			puts(inlining__text(code.inlining, scope->name));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	__cleanup_close int fd = memfd_create("binary", 0);
	struct debug_reader reader = { .allowed_ns = 10 * NS_PER_SEC };
	__cleanup(debug_info__free) struct debug_info info = { &reader };

	elf_version(EV_CURRENT);
	if (file__write(fd, data, size) || dwarf_sections__open(&info.sections, fd, 16U << 20))
		return 0;
	describe(&info, CODE_START, CODE_BYTES);
	if (ftruncate(fd, (off_t)size / 2))
		return 0;
	for (uint64_t at = CODE_START; at < CODE_START + CODE_BYTES; at += 16)
		describe(&info, at, 1);
	return 0;
}
