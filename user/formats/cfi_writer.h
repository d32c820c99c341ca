/* SPDX-License-Identifier: BSD-2-Clause */
/* Writes DWARF call frame instructions, as struct jit_code takes them, from rows of rules. */
#ifndef JITSNOOP_CFI_WRITER_H
#define JITSNOOP_CFI_WRITER_H

#include "arch/arch.h"

/* Where a value of the caller's is. */
struct cfi_place {
	enum {
		CFI_AS_AT_ENTRY, /* unchanged; the return address is where the call put it */
		CFI_REGISTER_PLUS, /* only the CFA may have an offset */
		CFI_MEMORY_AT,
		CFI_BELOW_CFA,
		CFI_NOWHERE, /* for the return address, this makes the frame the outermost */
	} how;
	int reg;
	int32_t offset;
};

/* clang-format off */
#define CFI_IN(reg) { CFI_REGISTER_PLUS, reg, 0 }
#define CFI_PLUS(reg, offset) { CFI_REGISTER_PLUS, reg, offset }
#define CFI_AT(reg, offset) { CFI_MEMORY_AT, reg, offset }
#define CFI_SAVED(bytes_below_cfa) { CFI_BELOW_CFA, 0, bytes_below_cfa }
#define CFI_UNDEFINED { CFI_NOWHERE }
/* A CFA that ends a stack as a broken one: it is in a register that no sample has. */
#define CFI_UNKNOWN CFI_IN(MAX_REGISTERS)
/* clang-format on */

/* The three rules that an unwinder cannot do without. */
struct cfi_row {
	struct cfi_place cfa, return_address, fp;
};

/* It writes a rule only where that changes. */
struct cfi_writer {
	bytes_t *out;
	size_t offset; /* in the code, from which the rules that are set now will hold */
	size_t written_offset;
	struct cfi_place cfa;
	struct cfi_place registers[MAX_REGISTERS];
};

/* Appends one instruction at once: code without a frame has unwind data too. */
void cfi_writer__init(struct cfi_writer *writer, bytes_t *out);
/* An offset that has been passed leaves the writer where it is. */
void cfi_writer__advance(struct cfi_writer *writer, size_t offset);
void cfi_writer__set_cfa(struct cfi_writer *writer, struct cfi_place place);
void cfi_writer__set_register(struct cfi_writer *writer, int reg, struct cfi_place place);
/* Advances, and sets those three. */
void cfi_writer__set_row(struct cfi_writer *writer, size_t offset, struct cfi_row row);

#endif
