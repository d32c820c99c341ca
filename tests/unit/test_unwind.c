// SPDX-License-Identifier: BSD-2-Clause
/* The unwinder, on made-up stacks and a made-up code map. */
#include <dwarf.h>

#include "formats/x86_64.h"
#include "stacks/unwind.h"
#include "unit.h"

#define STACK 0x7000
#define FUNCTION_BYTES 0x100
/* In each function: an address in its body, and the one that its call returns to. */
#define IN(function) ((uint64_t)(function)*FUNCTION_BYTES + 0x10)
#define AFTER_CALL(function) ((uint64_t)(function)*FUNCTION_BYTES + 0x20)
#define KERNEL 0xffffffff81000000

enum function {
	NOWHERE,
	ROOT, /* its rule says that it has no caller */
	SIZED, /* a frame of two words and the return address, by its rule */
	INLINER, /* the same, with two calls inlined */
	CHAINED, /* no rule; it keeps a frame pointer and has 16 bytes of locals */
	GONE, /* its binary is missing */
	THREAD_START,
	NR_FUNCTIONS
};

static const struct frame inlined[] = { { .name = "inner", .is_inlined = true },
					{ .name = "middle", .is_inlined = true },
					{ .name = "inliner" } };
static struct code_info infos[NR_FUNCTIONS] = {
	[NOWHERE] = { CODE_UNKNOWN, .frames = &(struct frame){ .name = "?" }, 1 },
	[ROOT] = { CODE_JIT, .frames = &(struct frame){ .name = "root" }, 1 },
	[SIZED] = { CODE_JIT, .frames = &(struct frame){ .name = "sized" }, 1 },
	[INLINER] = { CODE_JIT, .frames = inlined, ARRAY_SIZE(inlined) },
	[CHAINED] = { CODE_JIT, .frames = &(struct frame){ .name = "chained" }, 1,
		      .locals_bytes = 16 },
	[GONE] = { CODE_MISSING, .frames = &(struct frame){ .name = "gone" }, 1 },
	[THREAD_START] = { CODE_NATIVE, .frames = &(struct frame){ .name = "start" }, 1,
			   .starts_threads = true },
};
static const struct code_info kernel = { CODE_KERNEL, .frames = &(struct frame){ .name = "kernel" },
					 1 };
static struct stack stack;

static const struct code_info *find(struct code_map *map, const struct sample_context *context,
				    uint64_t address)
{
	struct code_info *info =
		&infos[address / FUNCTION_BYTES < NR_FUNCTIONS ? address / FUNCTION_BYTES
							       : NOWHERE];

	info->ends_call = info->type && address % FUNCTION_BYTES == AFTER_CALL(0) - 1;
	return address >= KERNEL ? &kernel : info;
}

static struct cfi_rule *make_rule(const void *cfi, size_t size)
{
	return cfi_rule__from_code(
		&(struct jit_code){ .size = FUNCTION_BYTES, .cfi = cfi, .cfi_size = size }, 0);
}

static int set_up(void **state)
{
	__cleanup_vec bytes_t cfi = {};
	struct cfi_writer writer;

	cfi_writer__init(&writer, &cfi);
	cfi_writer__set_row(&writer, 0, (struct cfi_row){ CFI_PLUS(X86_RSP, 24) });
	infos[SIZED].rule = infos[INLINER].rule = make_rule(cfi.items, cfi.count);
	infos[ROOT].rule = make_rule((uint8_t[]){ DW_CFA_undefined, X86_RIP }, 2);
	return 0;
}

static int tear_down(void **state)
{
	free(infos[SIZED].rule);
	free(infos[ROOT].rule);
	stack__free(&stack);
	return 0;
}

static struct sample copy_of(uint64_t address, uint64_t fp, const uint64_t *words, size_t count)
{
	return (struct sample){
		.address = address,
		.user = USER_COPY,
		.registers = { { [X86_RIP] = address, [X86_RSP] = STACK, [X86_RBP] = fp }, true },
		.stack_copy = { STACK, words, count * sizeof(*words) },
	};
}

#define WORDS(...) (uint64_t[]){ __VA_ARGS__ }, ARRAY_SIZE(((uint64_t[]){ __VA_ARGS__ }))

static void assert_stack(struct sample sample, const char *names, enum stack_end end)
{
	__cleanup_vec bytes_t found = {};

	stack__unwind(&stack, &(struct code_map){ find }, &sample);
	vec_for_each(frame, &stack.frames) {
		bytes__append(&found, frame->name, strlen(frame->name));
		bytes__append(&found,
			      frame + 1 < stack.frames.items + stack.frames.count ? " " : "", 1);
	}
	assert_string_equal((char *)found.items, names);
	assert_int_equal(stack.end, end);
}

static void rules_lead_to_the_root(void **state)
{
	assert_stack(copy_of(IN(SIZED), 0, WORDS(1, 1, AFTER_CALL(SIZED), 1, 1, AFTER_CALL(ROOT))),
		     "sized sized root", STACK_COMPLETE);
	assert_int_equal(stack.frames.items[0].address, IN(SIZED));
	assert_int_equal(stack.frames.items[1].address, AFTER_CALL(SIZED) - 1);
}

static void one_machine_frame_gives_several(void **state)
{
	assert_stack(
		copy_of(IN(SIZED), 0, WORDS(1, 1, AFTER_CALL(INLINER), 1, 1, AFTER_CALL(ROOT))),
		"sized inner middle inliner root", STACK_COMPLETE);
	assert_int_equal(stack.frames.items[1].address, stack.frames.items[3].address);
}

static void each_stage_of_a_prologue_keeps_the_caller(void **state)
{
	const uint64_t fp = 0x9000;

	assert_stack(copy_of(IN(CHAINED), fp, WORDS(AFTER_CALL(ROOT))), "chained root",
		     STACK_COMPLETE);
	assert_stack(copy_of(IN(CHAINED), fp, WORDS(fp, AFTER_CALL(ROOT))), "chained root",
		     STACK_COMPLETE);
	assert_stack(copy_of(IN(CHAINED), STACK + 8, WORDS(1, fp, AFTER_CALL(ROOT))),
		     "chained root", STACK_COMPLETE);
}

static void a_stale_return_address_in_a_local_is_no_caller(void **state)
{
	assert_stack(
		copy_of(IN(CHAINED), STACK + 16, WORDS(AFTER_CALL(SIZED), 1, 0, AFTER_CALL(ROOT))),
		"chained root", STACK_COMPLETE);
}

static void a_rule_that_does_not_hold_yet_is_overruled(void **state)
{
	assert_stack(copy_of(IN(INLINER), 0, WORDS(AFTER_CALL(ROOT), 1, 1)),
		     "inner middle inliner root", STACK_COMPLETE);
}

static void each_end_has_its_cause(void **state)
{
	struct sample cut = copy_of(IN(SIZED), 0, WORDS(1, 1, AFTER_CALL(SIZED), 1));

	assert_stack(cut, "sized sized", STACK_COPY_CUT);
	cut.is_cut = true;
	assert_stack(cut, "sized sized", STACK_COPY_TOO_SMALL);
	assert_stack(copy_of(IN(SIZED), 0, WORDS(1, 1, 1)), "sized", STACK_NO_JIT_RULE);
	assert_stack(
		copy_of(IN(SIZED), STACK + 24, WORDS(1, 1, AFTER_CALL(GONE), 0, AFTER_CALL(ROOT))),
		"sized gone", STACK_NO_BINARY);
	assert_stack(copy_of(IN(NOWHERE), 1, WORDS(1, 1)), "?", STACK_UNKNOWN_CODE);
}

static void a_frame_pointer_that_loops_ends_the_stack(void **state)
{
	assert_stack(copy_of(IN(CHAINED), STACK + 16, WORDS(1, 1, STACK + 16, AFTER_CALL(CHAINED))),
		     "chained chained", STACK_NO_JIT_RULE);
}

static void a_deep_stack_keeps_its_innermost_frames(void **state)
{
	size_t count = 3 * (size_t)(MAX_STACK_FRAMES + 10);
	__cleanup_free uint64_t *words = xcalloc(count, sizeof(*words));
	struct sample sample = copy_of(IN(INLINER), 0, words, count);

	for (size_t i = 2; i < count; i += 3)
		words[i] = AFTER_CALL(SIZED);
	stack__unwind(&stack, &(struct code_map){ find }, &sample);
	assert_int_equal(stack.end, STACK_TOO_DEEP);
	assert_int_equal(stack.frames.count, MAX_STACK_FRAMES);
	assert_string_equal(stack.frames.items[0].name, "inner");
}

static void kernel_frames_come_first(void **state)
{
	struct sample sample = copy_of(IN(ROOT), 0, NULL, 0);

	sample.address = KERNEL;
	sample.kernel_chain = (struct call_chain){ WORDS(KERNEL, KERNEL + 64) };
	assert_stack(sample, "kernel kernel root", STACK_COMPLETE);
	assert_int_equal(stack.user_from, 2);
	assert_false(stack.in_jit_code);
	sample.user = USER_NONE;
	assert_stack(sample, "kernel kernel", STACK_COMPLETE);
}

static void the_kernels_chain_counts_as_far_as_it_is_code(void **state)
{
	struct sample sample = { .address = IN(SIZED) };

	assert_stack(sample, "sized", STACK_NOT_RECORDED);
	sample.user = USER_CHAIN;
	sample.user_chain = (struct call_chain){ WORDS(IN(SIZED), AFTER_CALL(THREAD_START), 5) };
	assert_stack(sample, "sized start", STACK_COMPLETE);
	sample.user_chain = (struct call_chain){ WORDS(IN(SIZED), 5, AFTER_CALL(THREAD_START)) };
	assert_stack(sample, "sized", STACK_NO_FRAME_POINTER);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rules_lead_to_the_root),
		cmocka_unit_test(one_machine_frame_gives_several),
		cmocka_unit_test(each_stage_of_a_prologue_keeps_the_caller),
		cmocka_unit_test(a_stale_return_address_in_a_local_is_no_caller),
		cmocka_unit_test(a_rule_that_does_not_hold_yet_is_overruled),
		cmocka_unit_test(each_end_has_its_cause),
		cmocka_unit_test(a_frame_pointer_that_loops_ends_the_stack),
		cmocka_unit_test(a_deep_stack_keeps_its_innermost_frames),
		cmocka_unit_test(kernel_frames_come_first),
		cmocka_unit_test(the_kernels_chain_counts_as_far_as_it_is_code),
	};

	return cmocka_run_group_tests(tests, set_up, tear_down);
}
