// SPDX-License-Identifier: BSD-2-Clause
#include "runtimes/reader.h"
#include "unit.h"

#define BASE 0x10000
#define MANY_READS 100000

static char memory[2 * PAGE_BYTES];
static size_t nr_reads;
static int refusal;

int jit_read(struct jit *jit, uint64_t address, void *buffer, size_t size)
{
	nr_reads++;
	if (refusal || address < BASE || address + size > BASE + sizeof(memory))
		return refusal ?: -EFAULT;
	memcpy(buffer, memory + (address - BASE), size);
	return 0;
}

static void test_strings_across_and_at_the_end_of_pages(void **state)
{
	__cleanup_reader struct reader reader = {};
	char text[sizeof("across")];

	memcpy(memory + PAGE_BYTES - 3, "across", sizeof("across"));
	memset(memory + sizeof(memory) - 4, 'a', 4);
	memory[sizeof(memory) - 3] = '\0';
	assert_string_equal(reader__string(&reader, BASE + PAGE_BYTES - 3, text, 7), "across");
	assert_string_equal(reader__string(&reader, BASE + PAGE_BYTES - 3, text, 6), "");
	assert_string_equal(reader__string(&reader, BASE + sizeof(memory) - 4, text, 7), "a");
	assert_int_equal(reader.err, 0);
	assert_int_equal(nr_reads, 2);
	assert_string_equal(reader__string(&reader, BASE + sizeof(memory) - 2, text, 7), "");
	assert_int_equal(reader__pointer(&reader, BASE + sizeof(memory) - 2), 0);
	assert_int_equal(reader.err, -EFAULT);
	assert_int_equal(reader.lost, 0);
}

/* Or else a target could keep a worker for ever, with loops that lie within a few pages. */
static void test_kept_pages_do_not_outlast_a_walk(void **state)
{
	__cleanup_reader struct reader reader = {};
	char byte;

	assert_int_equal(reader__read(&reader, BASE + PAGE_BYTES, &byte, 1), 0);
	assert_int_equal(reader__read(&reader, BASE, &byte, 1), 0);
	refusal = -ETIME;
	for (size_t i = 0; i < MANY_READS && !reader.err; i++)
		reader__pointer(&reader, BASE);
	assert_int_equal(reader.err, -ETIME);
	assert_int_equal(reader__read(&reader, BASE + PAGE_BYTES, &byte, 1), -ETIME);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_strings_across_and_at_the_end_of_pages),
		cmocka_unit_test(test_kept_pages_do_not_outlast_a_walk),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
