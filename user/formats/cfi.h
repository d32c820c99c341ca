/* SPDX-License-Identifier: BSD-2-Clause */
/* Steps from an x86-64 frame to its caller's by DWARF call frame information, which libdw reads. */
#ifndef JITSNOOP_CFI_H
#define JITSNOOP_CFI_H

#include "formats/fdes.h"
#include "jitsnoop/plugin.h"

/* DWARF's numbers. */
enum {
	CFI_RBP = 6,
	CFI_RSP = 7,
	CFI_RIP = 16,
	CFI_REGISTERS
};

struct cfi_frame {
	uint64_t registers[CFI_REGISTERS];
	bool interrupted; /* rip is the next instruction, and not a return address */
};

/* A copy of a part of a stack. */
struct cfi_stack {
	uint64_t start;
	const void *bytes;
	size_t size;
};

/* How to unwind at one instruction. It is one allocation, and needs no table to stay open. */
struct cfi_rule;

/* Both give NULL if there is no rule, or if it would take libdw much memory to find. */
struct cfi_rule *cfi_rule__from_entry(const struct fde_entry *entry, uint64_t address);
struct cfi_rule *cfi_rule__from_code(const struct jit_code *code, uint64_t offset);

/* -ERANGE if the word lies above the copy, -EFAULT if below. */
int cfi_stack__read(const struct cfi_stack *stack, uint64_t address, uint64_t *word);

#define CFI_OUTERMOST 1

/* Makes the frame its caller's. Returns 0, CFI_OUTERMOST, an error of a read, or -ENOTSUP. */
int cfi_rule__apply(const struct cfi_rule *rule, const struct cfi_stack *stack,
		    struct cfi_frame *frame);

#endif
