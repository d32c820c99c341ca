/* SPDX-License-Identifier: BSD-2-Clause */
/* Works out unwind rules for arm64 code that a JIT has made without any. */
#ifndef JITSNOOP_FORMATS_ARM64_H
#define JITSNOOP_FORMATS_ARM64_H

#include "arch/arm64/arm64.h"
#include "formats/cfi_writer.h"

/* Code, and what is known of its frame where no branch shows how it is reached. */
struct arm64_code {
	const uint8_t *bytes;
	size_t size;
	/* With neither of these, it has the frame of the last prologue that set FP. */
	bool keeps_fp;
	uint32_t frame_bytes; /* with FP and LR at the top */
	uint32_t frameless_begin, frameless_end;
};

/* Appends instructions as struct jit_code takes them. */
void arm64_code__put_cfi(const struct arm64_code *code, bytes_t *out);

#endif
