/* SPDX-License-Identifier: BSD-2-Clause */
/* What is particular to LLVM's JITs on x86-64. */
#ifndef JITSNOOP_LLVM_X86_64_H
#define JITSNOOP_LLVM_X86_64_H

#include "base/util.h"

#define JITLINK_LOAD "_ZN4llvm7jitlink35createLinkGraphFromELFObject_x86_64E*"

/* Does a function that begins with this byte save a register first? It pushes rbx, rbp or rN. */
static inline bool llvm__opens_with_save(uint8_t first)
{
	return first == 0x53 || first == 0x55 || first == 0x41;
}

#endif
