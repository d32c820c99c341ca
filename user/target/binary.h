/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * An untrusted ELF file, read through one descriptor and never mapped: a truncation must not
 * raise SIGBUS here. The lookups are in jitsnoop/plugin.h. Any thread may use a binary.
 */
#ifndef JITSNOOP_BINARY_H
#define JITSNOOP_BINARY_H

#include "base/util.h"
#include "jitsnoop/plugin.h"

#define MAX_BUILD_ID_BYTES 64

/* Opens what an O_PATH descriptor refers to. -ENOEXEC unless it is code for this processor. */
int binary__open(int path_fd, const char *name, struct jit_binary **result);
/* The same by a path, whose links are followed. NULL if it cannot be opened. */
struct jit_binary *binary__open_path(const char *path);
void binary__free(struct jit_binary *binary);
/* Frees the symbol tables, which run to tens of megabytes. They are read again on demand. */
void binary__trim(struct jit_binary *binary);

int binary__fd(const struct jit_binary *binary);
/* Adds the string of each entry of the dynamic section that has this tag, such as DT_NEEDED. */
void binary__dynamic_strings(struct jit_binary *binary, int64_t tag, strings_t *strings);
/* Returns the length, or 0 if it has none. */
size_t binary__build_id(struct jit_binary *binary, uint8_t id[MAX_BUILD_ID_BYTES]);
/* Where the file holds the instruction at an address. -EFAULT outside executable segments. */
int binary__code_offset(const struct jit_binary *binary, uint64_t address, uint64_t *offset);
/* The reverse. */
int binary__code_address(const struct jit_binary *binary, uint64_t offset, uint64_t *address);
/* The file offset of the page where its code starts, and that page's link-time address. */
void binary__first_code_page(const struct jit_binary *binary, uint64_t *offset, uint64_t *address);
/*
 * `data` maps a segment of the binary. Narrows `code` to where the binary's code then belongs, and
 * sets its offset. -ENOENT if it lies elsewhere.
 */
int binary__place_code(const struct jit_binary *binary, const struct jit_mapping *data,
		       struct jit_mapping *code, uint64_t *bias);

#endif
