// SPDX-License-Identifier: BSD-2-Clause
#include "runtimes/llvm/veneers.h"

#include "formats/cfi_writer.h"

#define NAME "[LLVM veneers]"
#define MAX_VENEERS 4096
#define IMMEDIATE_MASK 0x001fffe0

/* A movz and three movk put the target into x16; br x16 */
static const uint32_t form[] = { 0xd2e00010, 0xf2c00010, 0xf2a00010, 0xf2800010, 0xd61f0200 };

static bool is_veneer(struct jit *jit, uint64_t address)
{
	uint32_t code[ARRAY_SIZE(form)];

	if (jit_read(jit, address, code, sizeof(code)))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(form) - 1; i++)
		code[i] &= ~IMMEDIATE_MASK;
	return !memcmp(code, form, sizeof(form));
}

void veneers__load(struct jit *jit, struct frames *frames, struct frame *frame, const fdes_t *fdes)
{
	struct jit_code code = { .name = NAME, .tier = JIT_TIER_STUB };
	__cleanup_vec bytes_t cfi = {};

	if (arch != &arch_arm64)
		return;
	vec_for_each(fde, fdes)
		code.start = MAX(code.start, fde->start + fde->size);
	if (!is_veneer(jit, code.start))
		code.start = roundup(code.start, sizeof(uint64_t));
	while (code.size < MAX_VENEERS * sizeof(form) && is_veneer(jit, code.start + code.size))
		code.size += sizeof(form);
	cfi_writer__init(&(struct cfi_writer){}, &cfi);
	code.cfi = cfi.items;
	code.cfi_size = cfi.count;
	if (code.size)
		frames__load(jit, frames, frame, &code);
}
