// SPDX-License-Identifier: BSD-2-Clause
/*
 * No list leads to a RegExp, and its code does not either. So the heap is searched, a page at a
 * time, for the objects that point at the code. The answers are kept for later walks.
 */
#include <sys/mman.h>
#include <zlib.h>

#include "runtimes/v8/v8.h"

#define CODE_SLOTS 2 /* for one-byte and for two-byte subjects */

struct wanted {
	uint64_t pointer;
	struct v8_found *found;
	struct v8_cache_key key;
	char *name;
	bool disputed;
};

struct search {
	struct v8 *v8;
	struct v8_heap heap;
	const addresses_t *heaps;
	VEC(struct wanted) wanted;
};

static bool is_regexp(const struct v8 *v8, const struct v8_found *found)
{
	return (found->code.flags & V8_KIND_MASK) - v8->layout.later_kinds == V8_KIND_REGEXP;
}

/* NULL unless it is a RegExp's data. */
static char *read_name(struct v8 *v8, struct v8_heap *heap, uint64_t data)
{
	const struct v8_layout *layout = heap->layout;
	__cleanup_free char *source = NULL;
	uint64_t string;

	heap->failed = false;
	if (v8_type(heap, data) != layout->regexp_type)
		return NULL;
	string = v8_string_field(heap, data, layout->regexp_source);
	source = string ? v8_string__read_text(heap, string) : NULL;
	return source ? v8__regexp_name(v8, source, v8_smi(heap, data, layout->regexp_flags))
		      : NULL;
}

bool v8__report_regexp_of(struct v8 *v8, uint64_t data, bool is_one_byte)
{
	__cleanup_heap struct v8_heap heap = v8_heap__open(v8->jit, &v8->layout, V8_READ_AFRESH);
	__cleanup_free char *name = read_name(v8, &heap, data);
	struct v8_found found = { v8_field(&heap, data,
					   v8->layout.regexp_code + 8 * !is_one_byte) };

	if (!name || v8_type(&heap, found.object) != v8->layout.code_type)
		return false;
	v8_read_code(&heap, found.object, &found.code);
	if (!is_regexp(v8, &found) || !v8_found__is_current(v8, &found))
		return false;
	v8__report_regexp(v8, &found.code, NULL, name);
	return true;
}

static void claim(struct search *search, struct wanted *wanted, uint64_t data)
{
	__cleanup_free char *name = read_name(search->v8, &search->heap, data);

	if (!name)
		return;
	/* A dead RegExp that is not swept yet can point at what has become another's code. */
	if (wanted->name)
		wanted->disputed |= strcmp(wanted->name, name) != 0;
	else
		wanted->name = take(name, NULL);
}

static int scan_words(void *context, uint64_t address, const uint8_t *bytes, size_t size)
{
	struct search *search = context;
	uint64_t lowest = search->wanted.items[0].pointer;
	uint64_t span = search->wanted.items[search->wanted.count - 1].pointer - lowest;

	for (size_t at = 0; at < size; at += 8) {
		uint64_t word = load_as(uint64_t, bytes + at), data;
		struct wanted *wanted;

		if (word - lowest > span)
			continue;
		wanted = bsearch(&word, search->wanted.items, search->wanted.count, sizeof(*wanted),
				 addresses__compare);
		data = address + at + 1 - search->heap.layout->regexp_code;
		for (uint64_t slot = 0; wanted && slot < CODE_SLOTS; slot++)
			claim(search, wanted, data - 8 * slot);
	}
	return 0;
}

static bool may_hold_regexps(struct search *search, uint64_t page)
{
	const struct v8_layout *layout = search->heap.layout;
	uint64_t owner;
	bool in_use;

	if (jit_pages_in_use(search->v8->jit, page, 1, &in_use) || !in_use ||
	    (v8_load(&search->heap, page, 4) & layout->regexp_page_mask) !=
		    layout->regexp_page_flags)
		return false;
	owner = v8_heap__owner(&search->heap, page);
	return bsearch(&owner, search->heaps->items, search->heaps->count, sizeof(owner),
		       addresses__compare);
}

static int scan_mapping(void *context, const struct jit_mapping *mapping)
{
	struct search *search = context;
	int err = 0;

	if (mapping->inode || mapping->prot != (PROT_READ | PROT_WRITE))
		return 0;
	for (uint64_t page = roundup(mapping->start, V8_PAGE_BYTES); !err && page < mapping->end;
	     page += V8_PAGE_BYTES) {
		if (may_hold_regexps(search, page))
			err = v8_heap__each_run(&search->heap, page,
						MIN(page + V8_PAGE_BYTES, mapping->end), scan_words,
						search);
	}
	return err;
}

static void report(struct v8 *v8, struct v8_found *found, const bytes_t *name)
{
	found->reported = name->count && v8_found__is_current(v8, found);
	if (found->reported)
		v8__report_regexp(v8, &found->code, NULL, (const char *)name->items);
}

static void report_or_want(struct search *search, struct v8_found *found)
{
	struct v8 *v8 = search->v8;
	struct wanted wanted = { found->object, found };
	__cleanup_free uint8_t *bytes = xrealloc(NULL, found->code.size);
	const bytes_t *name;

	if (jit_read(v8->jit, found->code.start, bytes, found->code.size))
		return;
	wanted.key = (struct v8_cache_key){ V8_CACHED_REGEXP,
					    { found->object, found->code.start, found->code.size,
					      crc32_z(0, bytes, found->code.size) } };
	name = v8_cache__find(&v8->cache, &wanted.key);
	if (name) {
		report(v8, found, name);
		return;
	}
	if (v8->layout.code_wrapper)
		wanted.pointer = v8_field(&search->heap, found->object, v8->layout.code_wrapper);
	*vec_add(&search->wanted) = wanted;
}

static void conclude(struct v8 *v8, const struct wanted *wanted)
{
	__cleanup_vec bytes_t name = {};

	if (wanted->name && !wanted->disputed)
		bytes__append(&name, wanted->name, strlen(wanted->name) + 1);
	report(v8, wanted->found, &name);
	/* The owner may have been on the move, so the search after this one gets a chance too. */
	if (name.count || v8->searched_regexps)
		v8_cache__add(&v8->cache, &wanted->key, &name);
}

void v8__name_regexps(struct v8 *v8, v8_found_t *found, const addresses_t *heaps)
{
	struct search search = { v8, v8_heap__open(v8->jit, &v8->layout, V8_KEEP_PAGES), heaps };

	vec_for_each(each, found) {
		if (is_regexp(v8, each))
			report_or_want(&search, each);
	}
	vec_sort(&search.wanted, addresses__compare);
	if (search.wanted.count && heaps->count &&
	    !jit_each_mapping(v8->jit, scan_mapping, &search)) {
		vec_for_each(wanted, &search.wanted)
			conclude(v8, wanted);
		v8->searched_regexps = !v8->searched_regexps;
	}
	vec_for_each(wanted, &search.wanted)
		free(wanted->name);
	vec_free(&search.wanted);
	v8_heap__close(&search.heap);
}
