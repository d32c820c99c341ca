/* SPDX-License-Identifier: BSD-2-Clause */
/* On arm64, RuntimeDyld sends calls to other objects through veneers, which follow the code. */
#ifndef JITSNOOP_LLVM_VENEERS_H
#define JITSNOOP_LLVM_VENEERS_H

#include "formats/fdes.h"
#include "runtimes/llvm/frames.h"

/* Loads those that follow the last of the frame's functions, as one stub. */
void veneers__load(struct jit *jit, struct frames *frames, struct frame *frame, const fdes_t *fdes);

#endif
