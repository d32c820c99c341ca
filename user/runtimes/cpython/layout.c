// SPDX-License-Identifier: BSD-2-Clause
/* _PyRuntime starts with a table of offsets for debuggers. It says nothing of the JIT. */
#include "runtimes/cpython/cpython.h"

#define MAX_FUNCTION_BYTES 96
/* The list of executors is among the last members of an interpreter. */
#define MAX_BYTES_FROM_END 8192

/* The positions of a code object's fields, in words from its section of the table. */
enum {
	CODE_FILENAME = 1,
	CODE_QUALNAME = 3,
	CODE_LINE_TABLE
};

#define TABLE_WORDS 48

static size_t code_section(uint32_t minor)
{
	switch (minor) {
	case 13:
		return 34;
	case 14:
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
	while (arch->next_reference(&cursor, &field)) {
		if (field.kind == REFERENCE_FIELD &&
		    interpreter_bytes - field.value < MAX_BYTES_FROM_END)
			return field.value;
	}
	return 0;
}

int python_layout__read(struct python_layout *layout, const struct python_version *version,
			const struct jit_module *module)
{
	struct jit_symbol runtime, function, statics = {};
	uint64_t table[TABLE_WORDS], list;
	const uint64_t *code;

	if (jit_binary_symbol(module->binary, "_Py_Executors_InvalidateAll", &function) ||
	    jit_binary_symbol(module->binary, "_PyRuntime", &runtime))
		return -ENOENT;
	if (jit_binary_read(module->binary, runtime.address, table, sizeof(table)) ||
	    memcmp(table, TABLE_COOKIE, strlen(TABLE_COOKIE)) != 0)
		return -ENOTSUP;
	if (version->is_free_threaded)
		return -ENOENT;
	code = table + code_section(version->offsets.minor);
	list = find_list(module->binary, function.address, table[TABLE_INTERPRETER_BYTES]);
	if (code == table || !list || !for_arch(cpython_machine)->put_executor_cfi)
		return -ENOTSUP;
	jit_binary_section(module->binary, ".bss", &statics);
	*layout = (struct python_layout){
		.interpreters = module->bias + runtime.address + table[TABLE_INTERPRETERS],
		.code_type = jit_module_address(module, "PyCode_Type"),
		.statics = { module->bias + statics.address, statics.size },
		.interpreter_next = table[TABLE_INTERPRETER_NEXT],
		.interpreter_executors = list,
		.code_filename = code[CODE_FILENAME],
		.code_qualname = code[CODE_QUALNAME],
		/* Only the list of weak references lies between them. */
		.code_executors = code[CODE_LINE_TABLE] + 2 * sizeof(uint64_t),
	};
	return 0;
}
