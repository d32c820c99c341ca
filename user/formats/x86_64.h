/* SPDX-License-Identifier: BSD-2-Clause */
/* The rows of unwind rules that x86-64's usual frames go through. */
#ifndef JITSNOOP_FORMATS_X86_64_H
#define JITSNOOP_FORMATS_X86_64_H

#include "arch/x86_64/x86_64.h"
#include "formats/cfi_writer.h"

/* clang-format off */
#define FRAMELESS { CFI_PLUS(X86_RSP, 8) }
/* `bytes` includes the return address and the saved rbp, which lies right below that. */
#define FIXED_FRAME(bytes) { CFI_PLUS(X86_RSP, bytes), .fp = CFI_SAVED(16) }
#define RBP_PUSHED FIXED_FRAME(16)
#define FRAME_POINTER { CFI_PLUS(X86_RBP, 16), .fp = CFI_SAVED(16) }
/* clang-format on */

#endif
