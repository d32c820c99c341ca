// SPDX-License-Identifier: BSD-2-Clause
/* Erlang's symfiles: whatever the parser hands on lies inside the module that it has checked. */
#include <assert.h>

#include "base/util.h"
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

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct jit_symbol module = {};

	erlang_symfile__check(data, size, &module);
	erlang_symfile__each_function(data, size, check_function, &module);
	return 0;
}
