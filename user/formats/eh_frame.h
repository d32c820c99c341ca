/* SPDX-License-Identifier: BSD-2-Clause */
/* Unwind tables for functions whose call frame instructions are given as in struct jit_code. */
#ifndef JITSNOOP_EH_FRAME_H
#define JITSNOOP_EH_FRAME_H

#include "arch/arch.h"
#include "jitsnoop/plugin.h"

/*
 * Appends an .eh_frame that will lie at `address`, and right behind it its .eh_frame_hdr, whose
 * size is returned. The functions come by ascending start, within 2 GiB of `address`; those
 * without `cfi` are passed over.
 */
size_t eh_frame__put(bytes_t *out, uint64_t address, const struct jit_code *functions,
		     size_t count);
/* Points code->cfi into what eh_frame__put() wrote for that one function. Other data is ignored. */
void eh_frame__take_cfi(const uint8_t *data, size_t size, struct jit_code *code);

#endif
