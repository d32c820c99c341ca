/* SPDX-License-Identifier: BSD-2-Clause */
/* Unwind tables for functions whose call frame instructions are given as in struct jit_code. */
#ifndef JITSNOOP_EH_FRAME_H
#define JITSNOOP_EH_FRAME_H

#include "arch/arch.h"
#include "jitsnoop/plugin.h"

#define ENTRY_CFI_BYTES 5

/* What call frame instructions count in: bytes of code, and bytes down the stack. */
struct cfi_units {
	uint8_t code, data;
};

#define JIT_CFI_UNITS ((struct cfi_units){ 1, arch->data_alignment })

/* The instructions for the state right after a call. Gives their size. */
size_t eh_frame__entry_cfi(uint8_t instructions[ENTRY_CFI_BYTES]);
/*
 * Appends an .eh_frame that will lie at `address`, and right behind it its .eh_frame_hdr, whose
 * size is returned. The functions come by ascending start, within 2 GiB of `address`; those
 * without `cfi` are passed over.
 */
size_t eh_frame__put(bytes_t *out, uint64_t address, const struct jit_code *functions, size_t count,
		     struct cfi_units units);
/* Points code->cfi into what eh_frame__put() wrote for that one function. Other data is ignored. */
void eh_frame__take_cfi(const uint8_t *data, size_t size, struct jit_code *code);

#endif
