/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The runtime interface: how jitsnoop is taught a JIT. The built-in runtimes report through it too,
 * but they also use jitsnoop's own helpers and BPF programs, which a plugin cannot.
 *
 * A runtime is a table of callbacks. For one process they are called by one thread at a time, so
 * its state needs no lock; different processes run in parallel. Errors are negative errno values.
 * All that is read from a target is untrusted: bound every length and every list.
 */
#ifndef JITSNOOP_PLUGIN_H
#define JITSNOOP_PLUGIN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "capture.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Changes with any change of layout or meaning. A plugin of another version is refused. */
#define JIT_INTERFACE_VERSION 1

#define JIT_MAX_NAME_BYTES 65536U /* a longer name is cut, and ends in "..." */
#define JIT_MAX_CODE_BYTES (256U << 20) /* a larger function is refused */
#define JIT_MAX_LINES 262144U /* of one function; the rest are left out */
#define JIT_MAX_CFI_BYTES (1U << 20) /* of one function; more is left out altogether */

/* An ELF file that a target maps. Its addresses are link-time ones. */
struct jit_binary;

struct jit_symbol {
	uint64_t address;
	uint64_t size;
};

/* A binary as one process has mapped it. Valid until the runtime's free(). */
struct jit_module {
	struct jit_binary *binary;
	uint64_t bias; /* add it to a link-time address */
};

/* One runtime in one process. */
struct jit {
	void *state; /* the runtime's own */
	uint32_t tick_ms; /* set by the runtime: how often to call tick(), or 0 for never */
	bool probed; /* probes are attached. False if the command only walks */
	uint64_t last_walk_ns; /* when the previous walk began, or 0 */
	/* Set by a runtime that has executable(), but learns of most code from its probes. */
	bool relies_on_probes;
};

struct jit_blob {
	uint64_t address;
	size_t size;
	const void *data; /* aligned for any type; NULL if not sent, or not readable */
};

/* One call of a probed function, made some milliseconds ago. */
struct jit_hit {
	const struct jit_probe *probe;
	const struct jit_module *module;
	uint64_t time_ns;
	uint32_t tid;
	uint32_t failed; /* bit N: value or blob N could not be read */
	uint64_t args[JIT_MAX_ARGS];
	uint64_t values[JIT_MAX_VALUES];
	struct jit_blob blobs[JIT_MAX_BLOBS];
};

/* A uprobe at the entry of a function. Binaries that lack the symbol go without. */
struct jit_probe {
	const char *symbol; /* as for jit_binary_symbol() */
	struct jit_capture capture;

	/* Built-ins only, in place of a capture: a skeleton's NAME__elf_bytes and a program. */
	const void *(*object)(size_t *size);
	const char *program;

	/*
	 * Optional, called once per binary. `address` comes as the symbol's, or as 0 if there is no
	 * `symbol`, and may be changed. `config` has JIT_PROBE_CONFIG_BYTES, comes holding the
	 * capture, and is what the BPF program sees. An error leaves the probe out.
	 */
	int (*configure)(struct jit_binary *binary, uint64_t *address, void *config);
};

/* The code from `offset` up to the next entry's, or to the function's end, is from this line. */
struct jit_line {
	uint32_t offset;
	uint32_t line;
	const char *file;
};

enum jit_code_flags {
	/* The bytes may still change: keep them only once the memory has been made executable. */
	JIT_CODE_PENDING = 1 << 0,
	/* The name is a placeholder. It never replaces a real one, and samples count as unnamed. */
	JIT_CODE_UNNAMED = 1 << 1,
	/* It has the member `inlining`, which the structure of an earlier header ends before. */
	JIT_CODE_INLINING = 1 << 2,
};

/* A function. Only start, size and name are required, and jit_load() copies everything. */
struct jit_code {
	uint64_t start;
	uint64_t size;
	const char *name; /* any bytes: what is not printable UTF-8 is escaped */
	const char *tier; /* one of a few short words, such as "baseline" */
	uint32_t flags;
	uint64_t time_ns; /* valid from then. By default from the event, or from the walk */
	const void *bytes; /* by default from a blob of the current hit, or else from the target */
	const struct jit_line *lines; /* by ascending offset */
	size_t nr_lines;
	/*
	 * DWARF call frame instructions, which start from the processor's state at a call. On
	 * x86-64 that is CFA = rsp + 8 with the return address at CFA - 8, and the alignments are 1
	 * for code and -8 for data. On arm64 it is CFA = sp with the return address in x30, and
	 * they are 1 and -4.
	 */
	const void *cfi;
	size_t cfi_size;
	uint32_t entry_offset; /* of the instruction that every call comes to, and `calls` counts */
	const struct jit_inlining *inlining; /* see frames.h */
};

enum jit_detection {
	JIT_ABSENT,
	JIT_PRESENT,
	/* Ordinary programs map this file too: bind it only in a process that has JIT code. */
	JIT_INCIDENTAL,
};

/* walk() may return this: the runtime's functions that the walk did not report are gone. */
#define JIT_WALK_COMPLETE 1

/* The tier of code that runs interpreted functions. Their share of the frames is reported. */
#define JIT_TIER_INTERPRETER "interpreter"
/* The tier of code that only gives an interpreted call its name. It does not count as compiled. */
#define JIT_TIER_TRAMPOLINE "trampoline"
/* The tier of a runtime's own routines. It is no fault if only a walk finds them. */
#define JIT_TIER_STUB "stub"

/* What call stacks through a runtime's code need, besides each function's `cfi`. */
struct jit_stacks {
	/* How much of the stack a sample must copy to reach the root, or 0 for the default. */
	uint32_t dump_bytes;
	/* The symbol of a native function that has one frame for each interpreted call. */
	const char *interpreter;
	/* Shortens a function's name, in place, by what would differ in another run. */
	void (*stable_name)(char *name);
};

/* All but `version`, `name` and `detect` are optional. */
struct jit_runtime {
	uint32_t version; /* JIT_INTERFACE_VERSION */
	const char *name;
	const struct jit_probe *probes;
	size_t nr_probes;

	/* Called once for each binary on the machine that a target maps, from any thread. */
	enum jit_detection (*detect)(struct jit_binary *binary);
	/*
	 * Called for each detected module of a process, which may not have initialised it yet, or
	 * may have ended. An error ends the runtime's work in this process: warn first.
	 */
	int (*bind)(struct jit *jit, const struct jit_module *module);
	/*
	 * Reports the code that exists, by jit_load(). Called after a bind, a fork or a loss, and
	 * on request. -EAGAIN means that the runtime is still starting, and has the walk retried.
	 */
	int (*walk)(struct jit *jit);
	/* Turns a hit into loads, moves and unloads. An error counts as a lost event. */
	int (*decode)(struct jit *jit, const struct jit_hit *hit);
	/* JIT memory of the process, whoever's it is, has been mapped or made executable. */
	void (*executable)(struct jit *jit, uint64_t start, uint64_t size);
	void (*tick)(struct jit *jit);
	/* A child starts with its parent's functions and is bound afresh; then this is called. */
	void (*fork)(struct jit *child, const struct jit *parent);
	/* Called if `state` is set. */
	void (*free)(struct jit *jit);

	struct jit_stacks stacks;
	/* JIT memory of the process has been unmapped, and the functions in it have ended. */
	void (*unmapped)(struct jit *jit, uint64_t start, uint64_t size);
};

typedef int (*jit_symbol_fn)(void *context, const char *name, const struct jit_symbol *symbol);

/* The file's name, without its folder. */
const char *jit_binary_name(const struct jit_binary *binary);
/*
 * Looks in .symtab and .dynsym for a defined symbol. A final '*' matches any ending, but not the
 * compiler's offshoots, such as NAME.cold. Answers are remembered. `symbol` may be NULL.
 */
int jit_binary_symbol(struct jit_binary *binary, const char *pattern, struct jit_symbol *symbol);
/* Calls `fn` for each defined symbol with that prefix, until it returns other than 0. */
int jit_binary_each_symbol(struct jit_binary *binary, const char *prefix, jit_symbol_fn fn,
			   void *context);
int jit_binary_section(struct jit_binary *binary, const char *name, struct jit_symbol *section);
/* Where a USDT probe is, for a jit_probe's configure(). One that needs a semaphore is not found. */
int jit_binary_usdt(struct jit_binary *binary, const char *provider, const char *name,
		    uint64_t *address);
/* Reads what the file holds for an address: no relocation is applied. */
int jit_binary_read(struct jit_binary *binary, uint64_t address, void *buffer, size_t size);

struct jit_mapping {
	uint64_t start;
	uint64_t end;
	uint64_t offset;
	uint64_t inode; /* 0 for anonymous memory */
	int prot;
	bool shared;
	const char *path; /* "" if it has none */
};

typedef int (*jit_mapping_fn)(void *context, const struct jit_mapping *mapping);

/* Reads all of the bytes, or fails. It never waits for the target. */
int jit_read(struct jit *jit, uint64_t address, void *buffer, size_t size);
/* Reads up to a NUL or to size - 1 bytes, ends the buffer with a NUL, and returns the length. */
int jit_read_string(struct jit *jit, uint64_t address, char *buffer, size_t size);
/* Calls `fn` for each mapping in ascending order, until it returns other than 0. */
int jit_each_mapping(struct jit *jit, jit_mapping_fn fn, void *context);
/* One flag per 4 KiB page: has it ever been touched? Reading other pages costs the target. */
int jit_pages_in_use(struct jit *jit, uint64_t start, size_t nr_pages, bool *in_use);
/* A descriptor for reading a regular file that the target has open, by a glob of its path. */
int jit_reopen_file(struct jit *jit, const char *glob);
/* The run-time address of a symbol, or 0. */
uint64_t jit_module_address(const struct jit_module *module, const char *pattern);
/* Is this probe, one of the runtime's own, attached to this process? */
bool jit_is_attached(struct jit *jit, const struct jit_probe *probe);

/* When the event that this callback tells of happened, or when this walk or tick began. */
uint64_t jit_event_time(struct jit *jit);

/* A new function evicts whatever it overlaps. One that is known already is left as it is. */
int jit_load(struct jit *jit, const struct jit_code *code);
/* These are the final bytes of the pending functions, of any runtime, that the blob covers. */
void jit_finish_code(struct jit *jit, const struct jit_blob *code);
/* Ends every function that overlaps the range. */
void jit_unload(struct jit *jit, uint64_t start, uint64_t size);
/* The same, as of an earlier time: for an end that is only noticed afterwards. */
void jit_unload_at(struct jit *jit, uint64_t start, uint64_t size, uint64_t time_ns);
/* The function that starts at `from` now starts at `to`. -ENOENT if there is none. */
int jit_move(struct jit *jit, uint64_t from, uint64_t to);
/*
 * The name of the live function that holds an address, or NULL. `range` may be NULL. A walk also
 * sees what walks have just found; those that are due together run in the order of the registry.
 */
const char *jit_lookup(struct jit *jit, uint64_t address, struct jit_symbol *range);
/* Asks for a walk soon. Walks are spaced so that they take at most a tenth of the time. */
void jit_request_walk(struct jit *jit);

/* Tells the user. Each format is shown once per runtime and process. */
void jit_warn(struct jit *jit, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Sets the line that `jitsnoop check` shows: the version, and what is available. */
void jit_describe(struct jit *jit, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Gives `jitsnoop trace` a line, of up to 500 bytes, about an event that only the runtime knows. */
void jit_note(struct jit *jit, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* A plugin is a shared object that defines this. */
extern const struct jit_runtime jit_plugin __attribute__((visibility("default")));

#ifdef __cplusplus
}
#endif

#endif
