// SPDX-License-Identifier: BSD-2-Clause
/* What is read from arm64's instructions, on any machine. */
#include "formats/arm64.h"
#include "formats/cfi.h"
#include "unit.h"

#define CODE(...) (const uint8_t *)(uint32_t[]){ __VA_ARGS__ }, sizeof((uint32_t[]){ __VA_ARGS__ })

#define PUSH_RECORD 0xa9bf7bfd /* stp x29, x30, [sp, -16]! */
#define POP_RECORD 0xa8c17bfd /* ldp x29, x30, [sp], 16 */
#define SET_FP 0x910003fd /* mov x29, sp */
#define GROW_48 0xd100c3ff /* sub sp, sp, 48 */
#define SHRINK_48 0x9100c3ff
#define SAVE_RECORD_AT_32 0xa9027bfd /* stp x29, x30, [sp, 32] */
#define LOAD_RECORD_AT_32 0xa9427bfd
#define SP_FROM_X29 0x910003bf
#define BL(words) (0x94000000 | ((words)&0x3ffffff))
#define CBZ(words) (0xb4000000 | (words) << 5)
#define NOP 0xd503201f
#define RET 0xd65f03c0

#define SP 0xffff80000000
#define FP (SP + 800)
#define LR 0xaaaa00001234

static void calls_are_told_from_their_ends(void **state)
{
	assert_true(arch->ends_in_call(CODE(NOP, BL(1))));
	assert_true(arch->ends_in_call(CODE(0xd63f0060))); /* blr x3 */
	assert_true(arch->ends_in_call(CODE(0xd73f0822))); /* blraa x1, x2 */
	assert_false(arch->ends_in_call(CODE(0xd61f0060))); /* br x3 */
	assert_false(arch->ends_in_call(CODE(BL(1), RET)));
	assert_int_equal(arch->last_callee(CODE(BL(-3)), 0x1004), 0xff4);
}

static void a_page_and_an_offset_are_one_reference(void **state)
{
	/* adrp x1, 2 pages on; nop; ldr x0, [x1, 24] */
	struct code_cursor cursor = { CODE(0xd0000001, NOP, 0xf9400c20), 0x5ff8 };
	struct reference reference;

	assert_true(arch->next_reference(&cursor, &reference));
	assert_true(reference.kind == REFERENCE_GLOBAL && reference.is_result);
	assert_int_equal(reference.value, 0x7018);
}

static void a_large_frames_size_is_in_a_register(void **state)
{
	const uint32_t size_in_x12 = 0xd2841a0c, x12_from_x0 = 0xaa0003ec, free_x12 = 0x8b2c63ff;

	assert_int_equal(arch->last_sp_change(CODE(size_in_x12, LOAD_RECORD_AT_32, free_x12)),
			 8400);
	assert_int_equal(arch->last_sp_change(CODE(size_in_x12, x12_from_x0, free_x12)), 0);
	assert_int_equal(arch->last_sp_change(CODE(size_in_x12, SP_FROM_X29)), 0);
}

/* The word at an address is that address plus one. */
static struct stack_copy numbered_stack(void)
{
	static uint64_t words[200];

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		words[i] = SP + 8 * i + 1;
	return (struct stack_copy){ SP, words, sizeof(words) };
}

static void assert_caller(struct arm64_code code, size_t instruction, uint64_t sp, uint64_t pc,
			  uint64_t fp)
{
	struct registers registers = { { [ARM64_SP] = SP, [ARM64_FP] = FP, [ARM64_LR] = LR } };
	struct stack_copy stack = numbered_stack();
	__cleanup_free struct cfi_rule *rule = NULL;
	__cleanup_vec bytes_t cfi = {};

	arm64_code__put_cfi(&code, &cfi);
	rule = cfi_rule__from_code(
		&(struct jit_code){ .size = code.size, .cfi = cfi.items, .cfi_size = cfi.count },
		instruction * ARM64_INSTRUCTION_BYTES);
	assert_int_equal(cfi_rule__apply(rule, &stack, &registers), 0);
	assert_int_equal(registers.values[ARM64_SP], sp);
	assert_int_equal(registers.values[ARM64_PC], pc);
	assert_int_equal(registers.values[ARM64_FP], fp);
}

static void a_fixed_frame_is_followed_at_each_instruction(void **state)
{
	struct arm64_code code = { CODE(GROW_48, SAVE_RECORD_AT_32, CBZ(4), LOAD_RECORD_AT_32,
					SHRINK_48, RET, BL(100)) };

	assert_caller(code, 0, SP, LR, FP);
	assert_caller(code, 1, SP + 48, LR, FP);
	assert_caller(code, 2, SP + 48, SP + 41, SP + 33);
	assert_caller(code, 4, SP + 48, LR, FP);
	assert_caller(code, 5, SP, LR, FP);
	/* It is reached by the branch, and not from the return. */
	assert_caller(code, 6, SP + 48, SP + 41, SP + 33);
}

static void code_that_no_branch_reaches_has_the_frame_of_the_body(void **state)
{
	struct arm64_code code = { CODE(PUSH_RECORD, SET_FP, GROW_48, SP_FROM_X29, POP_RECORD, RET,
					NOP),
				   .keeps_fp = true };

	assert_caller(code, 1, SP + 16, SP + 9, SP + 1);
	assert_caller(code, 3, FP + 16, FP + 9, FP + 1);
	assert_caller(code, 5, SP, LR, FP);
	assert_caller(code, 6, FP + 16, FP + 9, FP + 1);
}

static uint64_t returns_to(uint64_t link, uint64_t sp)
{
	struct registers registers = { { [ARM64_SP] = sp, [ARM64_LR] = link } };

	assert_int_equal(
		arch__step_without_cfi(&registers, &(struct stack_copy){ sp }, STAGE_ENTERED), 0);
	return registers.values[ARM64_PC];
}

static void a_signature_is_no_part_of_a_return_address(void **state)
{
	assert_int_equal(returns_to(0x0035aaaa00001234, SP), LR);
	/* With 39 bits of address space, and with the 47 that go with 16 KiB pages. */
	assert_int_equal(returns_to(0x0035a5d500001234, 0x7fc0000000), 0x5500001234);
	assert_int_equal(returns_to(0x0035d55500001234, 0x7fffc0000000), 0x555500001234);
}

static void a_signal_frame_has_all_registers(void **state)
{
	struct registers registers = { { [ARM64_SP] = SP } };
	struct stack_copy stack = numbered_stack();
	/* siginfo_t, ucontext_t up to uc_mcontext, and its fault_address. */
	const uint64_t x0 = SP + 128 + 176 + 8 + 1;

	assert_int_equal(arch__step_out_of_signal(&registers, &stack), 0);
	assert_true(registers.interrupted);
	assert_int_equal(registers.values[ARM64_LR], x0 + 8ULL * 30);
	assert_int_equal(registers.values[ARM64_PC], x0 + 8ULL * 32);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(calls_are_told_from_their_ends),
		cmocka_unit_test(a_page_and_an_offset_are_one_reference),
		cmocka_unit_test(a_large_frames_size_is_in_a_register),
		cmocka_unit_test(a_fixed_frame_is_followed_at_each_instruction),
		cmocka_unit_test(code_that_no_branch_reaches_has_the_frame_of_the_body),
		cmocka_unit_test(a_signature_is_no_part_of_a_return_address),
		cmocka_unit_test(a_signal_frame_has_all_registers),
	};

	arch = &arch_arm64;
	return cmocka_run_group_tests(tests, NULL, NULL);
}
