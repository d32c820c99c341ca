// SPDX-License-Identifier: BSD-2-Clause
#include "runtimes/runs.h"
#include "unit.h"

static char placed[256];

int jit_replace_frame(struct jit *jit, size_t index, const struct jit_source_frame *frames,
		      size_t count)
{
	for (size_t i = 0, used; used = strlen(placed), i < count; i++)
		snprintf(placed + used, sizeof(placed) - used, "%zu:%s/%s ", index, frames[i].name,
			 frames[i].tier);
	return 0;
}

static enum frame_role role_of(struct jit *jit, const struct jit_machine_frame *frame)
{
	if (frame->runtime)
		return ROLE_ENGINE;
	return strcmp(frame->name, "loop") ? ROLE_OTHER : ROLE_LOOP;
}

static void test_the_tier_of_compiled_code_passes_over_a_call_in_c(void **state)
{
	const struct jit_machine_frame frames[] = {
		{ .name = "sort_in_c", .tier = "native" },
		{ .name = "block", .tier = "yjit", .runtime = "ruby" },
		{ .name = "loop", .tier = "native" },
		{ .name = "each_in_c", .tier = "native" },
		{ .name = "loop", .tier = "native" },
	};
	struct run_call items[] = {
		{ "sort", .is_native = true },
		{ "inner", .ends_run = true },
		{ "each", .is_native = true },
		{ "outer", .ends_run = true },
	};
	struct jit_sample sample = { .frames = frames, .nr_frames = ARRAY_SIZE(frames) };
	run_calls_t calls = { .items = items, .count = ARRAY_SIZE(items) };

	run_calls__place(&calls, NULL, &sample, role_of);
	assert_string_equal(
		placed, "2:sort/interpreter 2:inner/yjit 4:each/interpreter 4:outer/interpreter ");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_the_tier_of_compiled_code_passes_over_a_call_in_c),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
