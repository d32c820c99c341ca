/* SPDX-License-Identifier: BSD-2-Clause */
/* CPython makes two kinds of code: the JIT's executors, and the trampolines of -X perf. */
#ifndef JITSNOOP_CPYTHON_H
#define JITSNOOP_CPYTHON_H

#include "jitsnoop/plugin.h"
#include "runtimes/addresses.h"

/* Where the JIT's structures are. All zeros if this build has no JIT that we can read. */
struct python_layout {
	uint64_t interpreters; /* the address of the head of their list */
	uint64_t code_type; /* that of PyCode_Type */
	struct jit_symbol statics; /* .bss */
	uint64_t interpreter_next;
	uint64_t interpreter_executors;
	uint64_t code_filename;
	uint64_t code_qualname;
	uint64_t code_executors;
};

/* Memory that was made executable, and may be an executor's. */
struct fresh_code {
	uint64_t start;
	uint64_t time_ns;
};

struct cpython {
	struct python_layout layout;
	VEC(struct fresh_code) fresh;
	addresses_t trampolines; /* their starts */
	uint64_t first_walk_ns;
	bool walk_all; /* `fresh` has been given up, so any executor may be new */
};

/* -ENOENT if the binary has no JIT, -ENOTSUP if it has one of an unknown version. */
int python_layout__read(struct python_layout *layout, const struct jit_module *module);

/* Reports the executors in `fresh`, and takes them out of it; or else all of them. */
int cpython__walk_executors(struct jit *jit, bool all);

void cpython__load_trampoline(struct jit *jit, uint64_t start, uint64_t size, const char *name);
void cpython__walk_trampolines(struct jit *jit);

/* The processor's file: appends the unwind rules. False if the code is no trampoline. */
bool cpython__put_trampoline_cfi(bytes_t *cfi, const uint8_t *code, size_t size);

#endif
