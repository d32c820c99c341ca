// SPDX-License-Identifier: BSD-2-Clause
#include "sampler/support.h"
#include "unit.h"

static void kernels_that_can_deadlock_are_known(void **state)
{
	assert_true(kernel__can_deadlock("5.19.0-46-generic", "#47-Ubuntu SMP"));
	assert_true(kernel__can_deadlock("6.1.35", "#1 SMP"));
	assert_true(kernel__can_deadlock("6.2.16-300.fc38.x86_64", "#1 SMP"));
	assert_true(kernel__can_deadlock("6.3.9-arch1-1", "#1 SMP"));
	assert_true(kernel__can_deadlock("6.1.0-9-amd64", "#1 SMP Debian 6.1.27-1 (2023-05-08)"));
	assert_false(kernel__can_deadlock("6.1.0-10-amd64", "#1 SMP Debian 6.1.37-1 (2023-07-03)"));
	assert_false(kernel__can_deadlock("6.1.36", "#1 SMP"));
	assert_false(kernel__can_deadlock("6.3.10", "#1 SMP"));
	assert_false(kernel__can_deadlock("6.4", "#1 SMP"));
	assert_false(kernel__can_deadlock("6.12.22+bpo-amd64", "#1 SMP Debian 6.12.22-1~bpo12+1"));
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(kernels_that_can_deadlock_are_known) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
