// SPDX-License-Identifier: BSD-2-Clause
#include "base/intern.h"

#include "base/hash.h"

struct pooled_string {
	UT_hash_handle hh;
	char text[];
};

const char *string_pool__add(struct string_pool *pool, const char *text)
{
	size_t size = strlen(text) + 1;
	struct pooled_string *string;

	HASH_FIND_STR(pool->strings, text, string);
	if (!string) {
		string = xcalloc(1, sizeof(*string) + size);
		pool->bytes += sizeof(*string) + size;
		memcpy(string->text, text, size);
		HASH_ADD_STR(pool->strings, text, string);
	}
	return string->text;
}

void string_pool__free(struct string_pool *pool)
{
	hash_free(pool->strings, free);
	pool->bytes = 0;
}
