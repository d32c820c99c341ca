// SPDX-License-Identifier: BSD-2-Clause
/* A target's call frame instructions, applied to a stack that holds the same bytes. */
#include <libelf.h>

#include "formats/cfi.h"

#define CODE_BYTES 16
#define STACK_START 0x1000

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct jit_code code = { .size = CODE_BYTES, .cfi = data, .cfi_size = size };
	struct cfi_stack stack = { STACK_START, data, size };

	elf_version(EV_CURRENT);
	for (uint64_t offset = 0; offset < CODE_BYTES; offset += 5) {
		__cleanup_free struct cfi_rule *rule = cfi_rule__from_code(&code, offset);
		struct cfi_frame frame = {
			.registers = { [CFI_RSP] = STACK_START, [CFI_RBP] = STACK_START + 8 }
		};

		if (rule)
			cfi_rule__apply(rule, &stack, &frame);
	}
	return 0;
}
