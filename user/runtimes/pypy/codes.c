// SPDX-License-Identifier: BSD-2-Clause
/*
 * No table leads from an id to its code object, so the heap is searched for the number. What is
 * found counts if it has two strings where a code object has its name and its file.
 */
#include <sys/mman.h>

#include "runtimes/addresses.h"
#include "runtimes/pypy/pypy.h"

#define MAX_SEARCHES 3
#define MAX_STRING_BYTES 4096
#define MAX_LINE (1U << 24)
#define PAGES_AT_ONCE 64

/* From the id. */
#define CODE_NAME (-64)
#define CODE_FILE 48
#define CODE_LINE 56

struct string_head {
	uint32_t type, flags;
	uint64_t hash, length;
};

struct search {
	pypy_codes_t *codes;
	struct reader reader;
	uint64_t lowest, highest; /* of the ids that are wanted */
};

struct pypy_code *pypy_codes__find(const pypy_codes_t *codes, uint64_t id)
{
	return codes->count ? bsearch(&id, codes->items, codes->count, sizeof(*codes->items),
				      addresses__compare)
			    : NULL;
}

static char *read_string(struct reader *reader, uint64_t field, uint32_t *type)
{
	uint64_t address = reader__pointer(reader, field);
	__cleanup_free char *text = NULL;
	struct string_head head;

	if (address < PAGE_BYTES || address % 8 ||
	    reader__read(reader, address, &head, sizeof(head)) || !head.length ||
	    head.length > MAX_STRING_BYTES)
		return NULL;
	*type = head.type;
	text = xcalloc(head.length + 1, 1);
	reader__copy(reader, address + sizeof(head), text, head.length);
	return strlen(text) == head.length ? take(text, NULL) : NULL;
}

/* The collector leaves old copies behind, but those agree with the object or are no longer one. */
static void claim(struct pypy_code *code, struct reader *reader, uint64_t at)
{
	uint64_t line = reader__pointer(reader, at + CODE_LINE);
	__cleanup_free char *label = NULL, *file = NULL, *name = NULL;
	uint32_t label_type, file_type;

	if (line > MAX_LINE || !(label = read_string(reader, at + CODE_NAME, &label_type)) ||
	    !(file = read_string(reader, at + CODE_FILE, &file_type)) || label_type != file_type)
		return;
	name = xasprintf("py::%s:%s", label, file);
	if (code->name) {
		code->is_disputed |= strcmp(code->name, name) != 0;
		return;
	}
	code->file = name + strlen(name) - strlen(file);
	code->name = take(name, NULL);
	code->line = line;
}

static bool is_wanted(const struct pypy_code *code)
{
	return code && code->nr_searches < MAX_SEARCHES;
}

static void search_page(struct search *search, uint64_t page)
{
	uint64_t words[PAGE_BYTES / sizeof(uint64_t)];

	if (reader__read_afresh(&search->reader, page, words, sizeof(words)))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		struct pypy_code *code = words[i] >= search->lowest && words[i] <= search->highest
						 ? pypy_codes__find(search->codes, words[i])
						 : NULL;

		if (is_wanted(code))
			claim(code, &search->reader, page + i * sizeof(*words));
	}
}

/* The code objects of built-in modules are in the library's data. */
static int search_mapping(void *context, const struct jit_mapping *mapping)
{
	struct search *search = context;
	bool in_use[PAGES_AT_ONCE];

	if (mapping->shared || mapping->prot != (PROT_READ | PROT_WRITE))
		return 0;
	for (uint64_t at = mapping->start; at < mapping->end && !search->reader.lost;
	     at += PAGES_AT_ONCE * PAGE_BYTES) {
		size_t count = MIN((mapping->end - at) / PAGE_BYTES, PAGES_AT_ONCE);

		if (jit_pages_in_use(search->reader.jit, at, count, in_use))
			break;
		for (size_t i = 0; i < count; i++) {
			if (in_use[i])
				search_page(search, at + i * PAGE_BYTES);
		}
	}
	return search->reader.lost;
}

void pypy_codes__search(pypy_codes_t *codes, struct jit *jit)
{
	struct search search = { codes, { jit }, UINT64_MAX };

	vec_for_each(code, codes) {
		search.lowest = is_wanted(code) ? MIN(search.lowest, code->id) : search.lowest;
		search.highest = is_wanted(code) ? code->id : search.highest;
	}
	if (search.highest)
		jit_each_mapping(jit, search_mapping, &search);
	vec_for_each(code, codes) {
		if (take(code->is_disputed, false))
			free(take(code->name, NULL));
		code->nr_searches = code->name ? MAX_SEARCHES : code->nr_searches + is_wanted(code);
	}
	reader__free(&search.reader);
}

void pypy_codes__free(pypy_codes_t *codes)
{
	vec_for_each(code, codes)
		free(code->name);
	vec_free(codes);
}
