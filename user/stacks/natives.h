/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The native binaries that samples refer to. A file is used only if it is the one that was
 * mapped: by its build id or, failing that, by its inode and the time of its last change.
 */
#ifndef JITSNOOP_NATIVES_H
#define JITSNOOP_NATIVES_H

#include "base/hash.h"
#include "formats/build_id.h"
#include "formats/debug_info.h"
#include "formats/frame_table.h"
#include "formats/symbol_table.h"
#include "target/binary.h"

#define KERNEL_PATH "[kernel.kallsyms]"
#define VDSO_PATH "[vdso]"

/* Executable memory that a process has mapped. */
struct mapping {
	uint32_t pid;
	uint64_t time_ns;
	uint64_t start, end, offset;
	const char *path; /* NULL if no file backs it. The vDSO counts as one */
	uint64_t inode; /* needed only if there is no id */
	struct build_id id;
};

struct native {
	UT_hash_handle hh;
	char *key;
	char *path; /* as its process saw it */
	uint64_t inode;
	struct build_id id; /* from its mapping, or else from a list */
	struct {
		uint32_t pid;
		uint64_t start, end;
	} last_mapped;

	uint64_t serial; /* tells it from an earlier one in its place, and from itself when missing
			  */
	bool is_mapped; /* for natives__forget_unmapped() */
	bool sampled;
	bool is_looked_for; /* the rest is set then */
	struct timespec changed; /* when the binary last was, as it was opened */
	struct jit_binary *binary; /* NULL if it cannot be found */
	struct jit_binary *debug; /* its separate symbols, or NULL */
	bool is_elsewhere; /* its path does not lead to it: it is a container's, or was replaced */

	/* These are read when first needed: many exports need none, and they can be large. */
	bool has_frames, has_symbols, has_dwarf;
	bool has_musl; /* which has no unwind tables. It is set with `symbols` */
	struct frame_table frames;
	struct symbol_table symbols;
	struct debug_info dwarf;
};

struct listed_id {
	char *path;
	struct build_id id;
};

struct natives {
	struct native *all;
	uint64_t last_serial;
	size_t max_dwarf_bytes; /* of all binaries together; 0 for the default */
	VEC(struct listed_id) listed;
	char *cache; /* perf's, or NULL */
	bool same_boot;
	uint64_t ended_wall_ns; /* a file that has changed since may not be what was sampled */
	struct debug_reader dwarf_reader;

	struct build_id kernel_id;
	bool kernel_sampled;
	FILE *kallsyms; /* held open, or NULL */
	bool has_kernel_symbols;
	struct symbol_table kernel_symbols;
};

/* Notes the id that a path led to when sampling had ended. */
void natives__list(struct natives *natives, const char *path, const struct build_id *id);
/* NULL if no file backs the mapping. */
struct native *natives__add(struct natives *natives, const struct mapping *mapping);
/* Looks for the file, once. */
void natives__find(struct natives *natives, struct native *native);
/* Has a file be looked for again if it was missing, or has been written to since it was found. */
void natives__forget_changed(struct natives *natives);
/* Frees those without `is_mapped`, and clears that in the others. */
void natives__forget_unmapped(struct natives *natives);
/* Notes that it is sampled, and finds it and its separate symbols. */
void natives__open(struct natives *natives, struct native *native);
/* These three are for a file that has been found, and take a link-time address. */
struct cfi_rule *native__rule(struct native *native, uint64_t address);
const char *native__symbol(struct native *native, uint64_t address, uint64_t *start);
/* Fills in an empty map of that one byte, if there is DWARF for it. */
void natives__source(struct natives *natives, struct native *native, uint64_t address,
		     struct source_map *map);
/* Opens the list of the sampled kernel's symbols, at whatever addresses. NULL if there is none. */
FILE *natives__open_kallsyms(struct natives *natives);
/* Opens it now for the next such call: only root's copy has addresses. */
void natives__hold_kallsyms(struct natives *natives);
const char *natives__kernel_symbol(struct natives *natives, uint64_t address);
void natives__free(struct natives *natives);

#endif
