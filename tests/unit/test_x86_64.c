// SPDX-License-Identifier: BSD-2-Clause
/* What is read from instructions, and that written rules come back as they were given. */
#include "formats/cfi.h"
#include "formats/x86_64.h"
#include "unit.h"

#define CODE(text) (const uint8_t *)(text), sizeof(text) - 1

static void calls_are_told_from_their_ends(void **state)
{
	assert_true(arch->ends_in_call(CODE("\x90\xe8\x01\x02\x03\x04")));
	assert_true(arch->ends_in_call(CODE("\x41\xff\xd3"))); /* call *%r11 */
	assert_true(arch->ends_in_call(CODE("\xff\x94\xc4\x01\x02\x03\x04")));
	assert_false(arch->ends_in_call(CODE("\xe9\x01\x02\x03\x04"))); /* jmp */
	assert_false(arch->ends_in_call(CODE("\xff\x18"))); /* a far call */
	assert_false(arch->ends_in_call(CODE("\xe8\x01\x02\x03")));
}

static void the_last_prologue_gives_the_locals(void **state)
{
#define OPENING "\x55\x48\x89\xe5"
	assert_int_equal(arch->locals_bytes(CODE(OPENING "\x53\x41\x54\x6a\x01\x48\x83\xec\x18")),
			 48);
	assert_int_equal(arch->locals_bytes(CODE(OPENING "\x48\x83\xec\x18" OPENING
							 "\x48\x81\xec\x00\x01\x00\x00")),
			 256);
	assert_int_equal(arch->locals_bytes(CODE(OPENING "\x48\x83\xec")), 0);
	assert_int_equal(arch->locals_bytes(CODE("\x48\x83\xec\x18")), 0);
}

static void bytes_inside_an_instruction_are_no_reference(void **state)
{
	/* movabs, with the bytes of a load in its constant; mov 0x10(%rip), %rax */
	struct code_cursor cursor = {
		CODE("\x48\xb9\x48\x8b\x05\x01\x02\x03\x04\x05\x48\x8b\x05\x10\x00\x00\x00"), 0x1000
	};
	struct reference reference;

	assert_true(arch->next_reference(&cursor, &reference));
	assert_true(reference.kind == REFERENCE_GLOBAL && reference.is_result);
	assert_int_equal(reference.value, 0x1021);
	assert_false(arch->next_reference(&cursor, &reference));
}

static void assert_caller(const bytes_t *cfi, uint64_t offset, uint64_t sp, uint64_t ip,
			  uint64_t fp)
{
	struct jit_code code = { .size = 1000, .cfi = cfi->items, .cfi_size = cfi->count };
	__cleanup_free struct cfi_rule *rule = cfi_rule__from_code(&code, offset);
	struct registers registers = { { [X86_RSP] = 800, [X86_RBP] = 1600, [X86_R13] = 7 } };
	uint64_t words[200];

	/* The word at an address is that address plus one. */
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		words[i] = 801 + 8 * i;
	assert_int_equal(cfi_rule__apply(rule, &(struct stack_copy){ 800, words, sizeof(words) },
					 &registers),
			 0);
	assert_int_equal(registers.values[X86_RSP], sp);
	assert_int_equal(registers.values[X86_RIP], ip);
	assert_int_equal(registers.values[X86_RBP], fp);
}

static void rows_hold_from_their_offsets(void **state)
{
	__cleanup_vec bytes_t cfi = {};
	struct cfi_writer writer;

	cfi_writer__init(&writer, &cfi);
	cfi_writer__set_row(&writer, 4, (struct cfi_row)FRAME_POINTER);
	cfi_writer__set_row(
		&writer, 300,
		(struct cfi_row){ CFI_AT(X86_RBP, -200), CFI_IN(X86_R13), CFI_AT(X86_RSP, 128) });
	cfi_writer__set_row(&writer, 301, (struct cfi_row)FRAMELESS);
	assert_caller(&cfi, 3, 808, 801, 1600);
	assert_caller(&cfi, 299, 1616, 1609, 1601);
	assert_caller(&cfi, 300, 1401, 7, 929);
	assert_caller(&cfi, 999, 808, 801, 1600);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(calls_are_told_from_their_ends),
		cmocka_unit_test(the_last_prologue_gives_the_locals),
		cmocka_unit_test(bytes_inside_an_instruction_are_no_reference),
		cmocka_unit_test(rows_hold_from_their_offsets),
	};

	arch = &arch_x86_64;
	return cmocka_run_group_tests(tests, NULL, NULL);
}
