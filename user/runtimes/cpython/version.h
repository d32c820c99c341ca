/* SPDX-License-Identifier: BSD-2-Clause */
/* Which CPython a binary is, and where that one keeps its threads, frames and code objects. */
#ifndef JITSNOOP_CPYTHON_VERSION_H
#define JITSNOOP_CPYTHON_VERSION_H

#include "base/util.h"
#include "jitsnoop/plugin.h"

/* From 3.13 on _PyRuntime starts with a table of offsets for debuggers. Its first words: */
#define TABLE_COOKIE "xdebugpy"
enum {
	TABLE_FREE_THREADED = 2,
	TABLE_INTERPRETERS = 5,
	TABLE_INTERPRETER_BYTES,
	TABLE_INTERPRETER_NEXT = 8,
	TABLE_INTERPRETER_THREADS,
};

/* Offsets in bytes, which all releases of a minor version share. */
struct python_offsets {
	uint32_t minor;
	uint32_t runtime_interpreters; /* this and the next are 0 if the table has them */
	uint32_t interpreter_threads;
	uint32_t thread_id;
	uint32_t thread_frame;
	/* Up to 3.12 that leads to a _PyCFrame, on the loop's stack, and that to the frame. */
	bool has_cframes;
	uint32_t cframe_frame;
	uint32_t frame_code;
	uint32_t frame_previous;
	uint32_t frame_instruction;
	/* The byte is `owner`. But in 3.11, which has no entry frames, it is `is_entry`. */
	uint32_t frame_mark;
	bool has_entry_frames;
	uint32_t code_first_line;
	uint32_t code_instructions;
	uint32_t ascii_text;
	uint32_t other_text;
};

struct python_version {
	uint32_t hex; /* as sys.hexversion, or 0 before 3.11 */
	bool is_free_threaded;
	struct python_offsets offsets; /* all zeros if its frames cannot be read */
	uint64_t runtime; /* the address of _PyRuntime */
	struct jit_symbol text; /* where its own code is */
};

void python_version__read(struct python_version *version, const struct jit_module *module);

#endif
