// SPDX-License-Identifier: BSD-2-Clause
#include <elf.h>

#include "arch/arm64/arm64.h"

#define MOVZ_X0 0xd2800000
#define MOVK_X0 0xf2800000
#define RET 0xd65f03c0
/* The fewest and the usual bits that Linux gives to a user's addresses. */
#define MIN_ADDRESS_BITS 39
#define USUAL_ADDRESS_BITS 48

/* perf and the kernel's signal frames both number them as DWARF does. */
static const uint8_t in_order[ARM64_REGISTERS] = { 0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
						   11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
						   22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32 };

/*
 * Pointer authentication puts a signature into the bits above the address space. No perf.data says
 * how large that is, but stacks and libraries lie in its upper half.
 */
static uint64_t strip_signature(uint64_t address, const struct registers *callee)
{
	int bits = 64 - __builtin_clzll(callee->values[ARM64_SP] | callee->values[ARM64_PC] | 1);

	if (bits < MIN_ADDRESS_BITS || bits > USUAL_ADDRESS_BITS)
		bits = USUAL_ADDRESS_BITS;
	return address & ((1ULL << bits) - 1);
}

static struct flow last_flow(const uint8_t *code, size_t size, uint64_t end)
{
	size_t last = MIN(size, ARM64_INSTRUCTION_BYTES);
	struct flow flow = {};

	arm64__decode_flow(&(struct code_cursor){ code + size - last, last, end - last }, &flow);
	return flow;
}

static bool ends_in_call(const uint8_t *code, size_t size)
{
	return last_flow(code, size, 0).kind == FLOW_CALL;
}

static uint64_t last_callee(const uint8_t *code, size_t size, uint64_t end)
{
	struct flow flow = last_flow(code, size, end);

	return flow.kind == FLOW_CALL ? flow.target : 0;
}

static void put_constant_function(bytes_t *code, uint64_t value)
{
	for (uint32_t part = 0; part < 4; part++, value >>= 16)
		bytes__put(code, uint32_t,
			   (part ? MOVK_X0 : MOVZ_X0) | part << 21 | (value & 0xffff) << 5);
	bytes__put(code, uint32_t, RET);
}

const struct arch arch_arm64 = {
	.name = "aarch64",
	.title = "arm64",
	.nr_registers = ARM64_REGISTERS,
	.fp = ARM64_FP,
	.sp = ARM64_SP,
	.pc = ARM64_PC,
	.return_address = ARM64_LR,
	.perf_registers = in_order,
	.data_alignment = 4,
	.elf = { EM_AARCH64, SHT_PROGBITS, R_AARCH64_ABS32, R_AARCH64_ABS64, R_AARCH64_RELATIVE,
		 R_AARCH64_TLSGD_ADR_PREL21, R_AARCH64_TLSDESC_CALL },
	.breakpoint = { { 0xa0, 0x00, 0x20, 0xd4 }, 4 },
	/* mov x8, __NR_rt_sigreturn; svc 0. The registers follow a siginfo_t, in a ucontext_t. */
	.signal_return = { "\x68\x11\x80\xd2\x01\0\0\xd4", 8, 312, in_order },
	.strip_signature = strip_signature,
	.ends_in_call = ends_in_call,
	.last_callee = last_callee,
	.last_sp_change = arm64__last_sp_change,
	.decode_flow = arm64__decode_flow,
	.decode_effect = arm64__decode_effect,
	.next_reference = arm64__next_reference,
	.put_constant_function = put_constant_function,
};
