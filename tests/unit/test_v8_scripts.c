// SPDX-License-Identifier: BSD-2-Clause
#include "runtimes/v8/v8.h"
#include "unit.h"

#define SCRIPT_TYPE 200
#define SCRIPT_ID 7

/* Objects, by their addresses. The source's characters run to the end of the memory. */
#define SCRIPT_MAP 0x1000
#define STRING_MAP 0x1100
#define SCRIPT 0x1200
#define SOURCE 0x1300

static uint8_t memory[1U << 20];
static size_t bytes_read;

int jit_read(struct jit *jit, uint64_t address, void *buffer, size_t size)
{
	if (address > sizeof(memory) || size > sizeof(memory) - address)
		return -EFAULT;
	memcpy(buffer, memory + address, size);
	bytes_read += size;
	return 0;
}

int jit_pages_in_use(struct jit *jit, uint64_t start, size_t nr_pages, bool *in_use)
{
	return -ENOTSUP;
}

static void put(uint64_t address, uint64_t word)
{
	memcpy(memory + address, &word, sizeof(word));
}

/* Asks for a place as each of a thousand functions would, and gives the last answer. */
static int locate_often(uint32_t source_length, struct v8_place *place)
{
	struct v8_origin origin = { SCRIPT + V8_OBJECT_TAG, SCRIPT_ID, source_length, 6 };
	struct v8 v8 = { .layout.script_type = SCRIPT_TYPE };
	int err = 0;

	put(SCRIPT_MAP + V8_MAP_INSTANCE_TYPE, SCRIPT_TYPE);
	put(STRING_MAP + V8_MAP_INSTANCE_TYPE, V8_STRING_ONE_BYTE);
	put(SCRIPT, SCRIPT_MAP + V8_OBJECT_TAG);
	put(SCRIPT + V8_SCRIPT_SOURCE, SOURCE + V8_OBJECT_TAG);
	put(SCRIPT + V8_SCRIPT_ID, (uint64_t)SCRIPT_ID << 32);
	put(SOURCE, STRING_MAP + V8_OBJECT_TAG);
	put(SOURCE + V8_STRING_LENGTH, source_length);
	memcpy(memory + SOURCE + V8_STRING_CHARS, "a\nb\r\ncd", 8);
	bytes_read = 0;
	for (int i = 0; i < 1000; i++)
		err = v8__locate(&v8, &origin, "a.js", NULL, place);
	v8_cache__clear(&v8.cache);
	return err;
}

static void test_a_source_is_read_once(void **state)
{
	struct v8_place place;

	assert_int_equal(locate_often(sizeof(memory) / 2, &place), 0);
	assert_int_equal(place.line, 3);
	assert_int_equal(place.column, 2);
	assert_in_range(bytes_read, sizeof(memory) / 2, sizeof(memory));
}

static void test_an_unreadable_source_is_not_read_again_for_each_function(void **state)
{
	struct v8_place place;

	assert_int_equal(locate_often(2 * sizeof(memory), &place), -ENODATA);
	assert_in_range(bytes_read, sizeof(memory), 300 * sizeof(memory));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_source_is_read_once),
		cmocka_unit_test(test_an_unreadable_source_is_not_read_again_for_each_function),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
