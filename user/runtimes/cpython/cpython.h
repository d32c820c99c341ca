/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * CPython's interpreted calls, and the two kinds of code that it makes: the JIT's executors, and
 * the trampolines of -X perf.
 */
#ifndef JITSNOOP_CPYTHON_H
#define JITSNOOP_CPYTHON_H

#include "arch/arch.h"
#include "runtimes/addresses.h"
#include "runtimes/cpython/codes.h"

#define RUNTIME_NAME "cpython"
#define EVALUATION_LOOP "_PyEval_EvalFrameDefault"
#define TIER_EXECUTOR "jit"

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
	struct python_version version;
	int threads_err; /* of cpython__follow_threads(), until it succeeds */
	uint64_t followed_ns; /* when it was last called */
	uint32_t search_ms; /* while the process starts: how long until the next try. Else 0 */
	struct python_codes *codes;
	VEC(struct jit_source_frame) calls;

	struct python_layout layout;
	int layout_err;
	bool has_trampolines; /* it can make them */
	uint32_t retry_ms; /* how long until `fresh` is looked for again, or 0 */
	VEC(struct fresh_code) fresh;
	addresses_t trampolines; /* their starts */
	uint64_t first_walk_ns;
	bool walk_all; /* `fresh` has been given up, so any executor may be new */
};

/*
 * Has BPF copy each sampled thread's frames. -EAGAIN if Python is not running yet, -ENOTSUP if its
 * threads' states are out of BPF's reach.
 */
int cpython__follow_threads(struct jit *jit);
/* Puts the sample's Python calls in place of their machine frames. False if it has found none. */
bool cpython__merge_frames(struct jit *jit, const struct jit_sample *sample);
/* Do the machine frames alone show that the thread is running Python code? */
bool cpython__runs_python(const struct jit_sample *sample);

/* -ENOENT if the binary has no JIT, -ENOTSUP if it has one that cannot be read. */
int python_layout__read(struct python_layout *layout, const struct python_version *version,
			const struct jit_module *module);

/* Reports the executors in `fresh`, and takes them out of it; or else all of them. */
int cpython__walk_executors(struct jit *jit, bool all);

void cpython__load_trampoline(struct jit *jit, uint64_t start, uint64_t size, const char *name);
void cpython__walk_trampolines(struct jit *jit);

/* With its return address. An executor has a larger one. */
#define TRAMPOLINE_FRAME_BYTES 16

/* What differs by the processor. */
struct cpython_machine {
	/* Where glibc's `struct pthread` has specific_1stblock. */
	size_t keys_in_descriptor;
	/* The thread pointer that goes with such a descriptor, or 0. */
	uint64_t (*find_thread_pointer)(struct jit *jit, uint64_t descriptor);
	/* These append unwind rules. False if the code is no trampoline. */
	bool (*put_trampoline_cfi)(bytes_t *cfi, const uint8_t *code, size_t size);
	/* NULL where the JIT is not supported. */
	void (*put_executor_cfi)(bytes_t *cfi, const uint8_t *code, size_t size);
};

extern const struct cpython_machine cpython_machine_x86_64, cpython_machine_arm64;

void cpython_x86_64__put_executor_cfi(bytes_t *cfi, const uint8_t *code, size_t size);

#endif
