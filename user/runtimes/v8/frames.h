/* SPDX-License-Identifier: BSD-2-Clause */
/* Unwind data for V8's code, which keeps a frame pointer but for the few instructions at either
 * end. */
#ifndef JITSNOOP_V8_FRAMES_H
#define JITSNOOP_V8_FRAMES_H

#include "base/util.h"

/* Appends call frame instructions, as struct jit_code wants them. There is always one at least. */
void v8_frames__describe(bytes_t *cfi, const uint8_t *code, size_t size);

#endif
