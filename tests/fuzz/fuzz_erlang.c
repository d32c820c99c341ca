// SPDX-License-Identifier: BSD-2-Clause
/*
 * Erlang's symfiles: whatever the parser hands on lies inside the module that it has checked.
 * The same bytes are also a module's code, whose rules libdw must be able to read.
 */
#include <assert.h>
#include <libelf.h>

#include "base/util.h"
#include "formats/cfi.h"
#include "runtimes/erlang/rules.h"
#include "runtimes/erlang/symfile.h"

static void check_function(void *context, const struct jit_code *function)
{
	const struct jit_symbol *module = context;

	assert(function->start - module->address + function->size <= module->size);
	assert(strlen(function->name) <= UINT16_MAX);
	for (size_t i = 0; i < function->nr_lines; i++) {
		assert(function->lines[i].offset < function->size);
		assert(strlen(function->lines[i].file) <= UINT16_MAX);
	}
}

static void check_rules(const uint8_t *data, size_t size)
{
	struct jit_code function = { 0x7f0000001000, size - size / 4, "lists:map/2" };
	__cleanup_vec bytes_t cfi = {};
	struct cfi_rule *rule;

	erlang__put_rules(&cfi, &(struct code_cursor){ data, size, function.start }, &function);
	function.cfi = cfi.items;
	function.cfi_size = cfi.count;
	rule = cfi_rule__from_code(&function, function.size - 1);
	assert(rule || cfi.count > JIT_MAX_CFI_BYTES);
	free(rule);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct jit_symbol module = {};

	erlang_symfile__check(data, size, &module);
	erlang_symfile__each_function(data, size, check_function, &module);
	elf_version(EV_CURRENT);
	if (size)
		check_rules(data, size);
	return 0;
}
