// SPDX-License-Identifier: BSD-2-Clause
#include "runtimes/cpython/version.h"

/* The layout is fixed with the first release candidate. */
#define RELEASE_LEVEL(hex) ((hex)&0xf0)
#define RELEASE_CANDIDATE 0xc0

static const struct python_offsets known[] = {
	{
		.minor = 11,
		.runtime_interpreters = 40,
		.interpreter_threads = 16,
		.thread_id = 152,
		.thread_frame = 56,
		.has_cframes = true,
		.cframe_frame = 8,
		.frame_code = 32,
		.frame_previous = 48,
		.frame_instruction = 56,
		.frame_mark = 68,
		.code_first_line = 72,
		.code_instructions = 184,
		.ascii_text = 48,
		.other_text = 72,
	},
	{
		.minor = 12,
		.runtime_interpreters = 40,
		.interpreter_threads = 72,
		.thread_id = 136,
		.thread_frame = 56,
		.has_cframes = true,
		.frame_previous = 8,
		.frame_instruction = 56,
		.frame_mark = 70,
		.has_entry_frames = true,
		.code_first_line = 68,
		.code_instructions = 192,
		.ascii_text = 40,
		.other_text = 56,
	},
	{
		.minor = 13,
		.thread_id = 152,
		.thread_frame = 72,
		.frame_previous = 8,
		.frame_instruction = 56,
		.frame_mark = 70,
		.has_entry_frames = true,
		.code_first_line = 68,
		.code_instructions = 200,
		.ascii_text = 40,
		.other_text = 56,
	},
	{
		.minor = 14,
		.thread_id = 152,
		.thread_frame = 72,
		.frame_previous = 8,
		.frame_instruction = 56,
		.frame_mark = 74,
		.has_entry_frames = true,
		.code_first_line = 68,
		.code_instructions = 208,
		.ascii_text = 40,
		.other_text = 56,
	},
};

static struct python_offsets offsets_of(uint32_t hex)
{
	for (size_t i = 0; i < ARRAY_SIZE(known); i++) {
		if (hex >> 16 == (3 << 8 | known[i].minor) &&
		    RELEASE_LEVEL(hex) >= RELEASE_CANDIDATE)
			return known[i];
	}
	return (struct python_offsets){};
}

void python_version__read(struct python_version *version, const struct jit_module *module)
{
	uint64_t table[TABLE_INTERPRETER_THREADS + 1];
	struct jit_symbol number, runtime;
	struct python_offsets offsets;

	*version = (struct python_version){};
	if (jit_binary_symbol(module->binary, "Py_Version", &number) ||
	    jit_binary_read(module->binary, number.address, &version->hex, sizeof(version->hex)) ||
	    jit_binary_symbol(module->binary, "_PyRuntime", &runtime))
		return;
	offsets = offsets_of(version->hex);
	if (!offsets.runtime_interpreters) {
		if (jit_binary_read(module->binary, runtime.address, table, sizeof(table)) ||
		    memcmp(table, TABLE_COOKIE, strlen(TABLE_COOKIE)) != 0)
			return;
		version->is_free_threaded = table[TABLE_FREE_THREADED];
		offsets.runtime_interpreters = table[TABLE_INTERPRETERS];
		offsets.interpreter_threads = table[TABLE_INTERPRETER_THREADS];
	}
	version->runtime = module->bias + runtime.address;
	jit_binary_section(module->binary, ".text", &version->text);
	version->text.address += module->bias;
	if (offsets.minor && !version->is_free_threaded)
		version->offsets = offsets;
}
