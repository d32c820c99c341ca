/* SPDX-License-Identifier: BSD-2-Clause */
/* The pointers in a binary's data, which the dynamic linker fills in. */
#ifndef JITSNOOP_RELOCATIONS_H
#define JITSNOOP_RELOCATIONS_H

#include "jitsnoop/plugin.h"

/* Where the pointer at a link-time address leads within the binary, or 0. */
uint64_t relocations__follow(struct jit_binary *binary, uint64_t address);

#endif
