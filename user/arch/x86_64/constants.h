/* SPDX-License-Identifier: BSD-2-Clause */
/* The constants of x86-64. Only code for this processor may use those that begin with X86_. */
#ifndef JITSNOOP_ARCH_X86_64_H
#define JITSNOOP_ARCH_X86_64_H

#include <elf.h>

#define ARCH_NAME "x86_64" /* as uname has it */
#define ARCH_TITLE "x86-64"

/* DWARF's numbers for the registers. */
enum {
	X86_RAX,
	X86_RDX,
	X86_RCX,
	X86_RBX,
	X86_RSI,
	X86_RDI,
	X86_RBP,
	X86_RSP,
	X86_R8,
	X86_R9,
	X86_R10,
	X86_R11,
	X86_R12,
	X86_R13,
	X86_R14,
	X86_R15,
	X86_RIP,

	ARCH_FP = X86_RBP,
	ARCH_SP = X86_RSP,
	ARCH_RETURN = X86_RIP, /* the column of the return address */
	ARCH_REGISTERS
};

/* At a function's first instruction the CFA is this far above SP, with the return address below. */
#define ARCH_ENTRY_CFA_OFFSET 8

#define ARCH_ELF_MACHINE EM_X86_64
#define ARCH_SECTION_UNWIND SHT_X86_64_UNWIND
#define ARCH_RELOCATION_32 R_X86_64_32
#define ARCH_RELOCATION_64 R_X86_64_64
#define ARCH_RELOCATION_RELATIVE R_X86_64_RELATIVE
#define ARCH_RELOCATION_IS_TLS(type) ((type) >= R_X86_64_TLSGD && (type) <= R_X86_64_TPOFF32)

#define ARCH_BREAKPOINT 0xcc /* what a uprobe writes */
#define ARCH_HARDWARE_BREAKPOINTS 4

#endif
