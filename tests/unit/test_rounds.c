// SPDX-License-Identifier: BSD-2-Clause
#include <unistd.h>

#include "observer/rounds.h"
#include "unit.h"

/* Runs a round that costs a second, and gives when it began. */
static uint64_t run_costly_round(struct rounds *rounds)
{
	uint64_t began_ns = now_ns();

	assert_int_equal(rounds__need(rounds, getpid(), began_ns), ROUND_DUE);
	rounds__end(rounds, rounds->changes + 1, NS_PER_SEC);
	return began_ns;
}

static void the_first_round_does_not_put_off_the_second(void **state)
{
	struct rounds rounds = {};

	run_costly_round(&rounds);
	assert_true(rounds.due_ns <= now_ns() + 400 * NS_PER_MS);
}

static void later_rounds_take_a_tenth_of_a_core_even_if_samples_wait(void **state)
{
	struct rounds rounds = {};
	uint64_t began_ns;

	run_costly_round(&rounds);
	rounds__demand(&rounds);
	began_ns = run_costly_round(&rounds);
	rounds__prompt(&rounds);
	assert_int_equal(rounds__need(&rounds, getpid(), began_ns + 9 * NS_PER_SEC - 1),
			 ROUND_NOT_YET);
	assert_int_equal(rounds__need(&rounds, getpid(), now_ns() + 9 * NS_PER_SEC), ROUND_DUE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_first_round_does_not_put_off_the_second),
		cmocka_unit_test(later_rounds_take_a_tenth_of_a_core_even_if_samples_wait),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
