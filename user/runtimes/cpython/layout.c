// SPDX-License-Identifier: BSD-2-Clause
/* _PyRuntime starts with a table of offsets for debuggers. It says nothing of the JIT. */
#include "arch/arch.h"
#include "runtimes/cpython/cpython.h"

#define COOKIE "xdebugpy"
#define MAX_FUNCTION_BYTES 96
/* The list of executors is among the last members of an interpreter. */
#define MAX_BYTES_FROM_END 8192

/* Positions in the table, in words. Those of a code object's fields count from its section. */
enum {
	HEX_VERSION = 1,
	FREE_THREADED,
	INTERPRETERS = 5,
	INTERPRETER_BYTES,
	INTERPRETER_NEXT = 8
};
enum {
	CODE_FILENAME = 1,
	CODE_QUALNAME = 3,
	CODE_LINE_TABLE
};

#define TABLE_WORDS 48

static size_t code_section(uint64_t version)
{
	switch (version >> 16) {
	case 0x030d:
		return 34;
	case 0x030e:
		return 39;
	default:
		return 0;
	}
}

/* The list's offset changes between patch releases. This short function starts by loading it. */
static uint64_t find_list(struct jit_binary *binary, uint64_t function, uint64_t interpreter_bytes)
{
	uint8_t code[MAX_FUNCTION_BYTES];
	struct code_cursor cursor = { code, sizeof(code), function };
	struct reference field;

	if (jit_binary_read(binary, function, code, sizeof(code)))
		return 0;
	while (arch__next_reference(&cursor, &field)) {
		if (field.kind == REFERENCE_FIELD &&
		    interpreter_bytes - field.value < MAX_BYTES_FROM_END)
			return field.value;
	}
	return 0;
}

int python_layout__read(struct python_layout *layout, const struct jit_module *module)
{
	struct jit_symbol runtime, function, statics = {};
	uint64_t table[TABLE_WORDS], list;
	const uint64_t *code;

	if (jit_binary_symbol(module->binary, "_Py_Executors_InvalidateAll", &function) ||
	    jit_binary_symbol(module->binary, "_PyRuntime", &runtime))
		return -ENOENT;
	if (jit_binary_read(module->binary, runtime.address, table, sizeof(table)) ||
	    memcmp(table, COOKIE, strlen(COOKIE)) != 0)
		return -ENOTSUP;
	if (table[FREE_THREADED])
		return -ENOENT;
	code = table + code_section(table[HEX_VERSION]);
	list = find_list(module->binary, function.address, table[INTERPRETER_BYTES]);
	if (code == table || !list)
		return -ENOTSUP;
	jit_binary_section(module->binary, ".bss", &statics);
	*layout = (struct python_layout){
		.interpreters = module->bias + runtime.address + table[INTERPRETERS],
		.code_type = jit_module_address(module, "PyCode_Type"),
		.statics = { module->bias + statics.address, statics.size },
		.interpreter_next = table[INTERPRETER_NEXT],
		.interpreter_executors = list,
		.code_filename = code[CODE_FILENAME],
		.code_qualname = code[CODE_QUALNAME],
		/* Only the list of weak references lies between them. */
		.code_executors = code[CODE_LINE_TABLE] + 2 * sizeof(uint64_t),
	};
	return 0;
}
