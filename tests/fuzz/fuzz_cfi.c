// SPDX-License-Identifier: BSD-2-Clause
/* Call frame instructions, or a whole .eh_frame, applied to a stack that holds the same bytes. */
#include <libelf.h>

#include "formats/frame_table.h"

#define CODE_BYTES 16
#define STACK_START 0x1000

static void apply_and_free(struct cfi_rule *rule, const struct stack_copy *stack)
{
	struct registers frame = {};

	frame.values[arch->sp] = STACK_START;
	frame.values[arch->fp] = STACK_START + 8;
	if (rule)
		cfi_rule__apply(rule, stack, &frame);
	free(rule);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct jit_code code = { .size = CODE_BYTES, .cfi = data, .cfi_size = size };
	struct stack_copy stack = { STACK_START, data, size };
	struct frame_table table;

	arch = size % 2 ? &arch_arm64 : &arch_x86_64;
	elf_version(EV_CURRENT);
	frame_table__init(&table, xmemdup(data, size), size, 0);
	for (uint64_t offset = 0; offset < CODE_BYTES; offset += 5) {
		apply_and_free(cfi_rule__from_code(&code, offset), &stack);
		apply_and_free(frame_table__rule(&table, offset), &stack);
	}
	frame_table__free(&table);
	return 0;
}
