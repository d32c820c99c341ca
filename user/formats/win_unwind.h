/* SPDX-License-Identifier: BSD-2-Clause */
/* Windows x64 unwind data, which .NET keeps on Linux too, as DWARF call frame instructions. */
#ifndef JITSNOOP_WIN_UNWIND_H
#define JITSNOOP_WIN_UNWIND_H

#include "formats/cfi_writer.h"

#define WIN_UNWIND_HEADER_BYTES 4
#define WIN_UNWIND_MAX_BYTES (WIN_UNWIND_HEADER_BYTES + 2 * UINT8_MAX)

/* RUNTIME_FUNCTION. All three count from a base that the table's owner knows. */
struct win_function {
	uint32_t begin;
	uint32_t end;
	uint32_t unwind_info;
};

/* The instructions of one method, as in struct jit_code. All zeros is a fresh one. */
struct win_unwind {
	bytes_t cfi;
	struct cfi_writer writer;
};

/* The size of an UNWIND_INFO, from its header. */
static inline size_t win_unwind__info_bytes(const uint8_t *info)
{
	return WIN_UNWIND_HEADER_BYTES + 2 * info[2];
}

/* Adds the part of `code` from `begin` to `end`, which has a prologue of its own. */
int win_unwind__add(struct win_unwind *unwind, const uint8_t *info, const uint8_t *code,
		    uint32_t begin, uint32_t end);

#endif
