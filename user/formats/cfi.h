/* SPDX-License-Identifier: BSD-2-Clause */
/* Steps from a frame to its caller's by DWARF call frame information, which libdw reads. */
#ifndef JITSNOOP_CFI_H
#define JITSNOOP_CFI_H

#include "arch/arch.h"
#include "formats/fdes.h"
#include "jitsnoop/plugin.h"

/* How to unwind at one instruction. It is one allocation, and needs no table to stay open. */
struct cfi_rule;

/* Both give NULL if there is no rule, or if it would take libdw much memory to find. */
struct cfi_rule *cfi_rule__from_entry(const struct fde_entry *entry, uint64_t address);
struct cfi_rule *cfi_rule__from_code(const struct jit_code *code, uint64_t offset);

#define CFI_OUTERMOST 1

/* Makes the frame its caller's. Returns 0, CFI_OUTERMOST, an error of a read, or -ENOTSUP. */
int cfi_rule__apply(const struct cfi_rule *rule, const struct stack_copy *stack,
		    struct registers *frame);

#endif
