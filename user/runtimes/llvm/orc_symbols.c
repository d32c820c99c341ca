// SPDX-License-Identifier: BSD-2-Clause
/*
 * Nothing leads to the table, so its entries are known by their shape, which is the same in
 * LLVM 14 to 19. Freed memory may hold outdated ones: where two disagree, neither counts.
 */
#include "runtimes/llvm/orc_symbols.h"

#include <ctype.h>
#include <sys/mman.h>

#include "runtimes/addresses.h"

#define MAX_SCAN_BYTES (1ULL << 30)
#define MAX_PAGES_EXAMINED (64U << 20)
#define MAX_CANDIDATES 1000000
#define MAX_SYMBOL_BYTES 4096
#define MAX_REFERENCES 65536
#define PAGES_AT_ONCE 256
#define FLAG_CALLABLE 0x20
#define STATE_MASK 0x3f

enum symbol_state {
	STATE_RESOLVED = 3,
	STATE_EMITTED = 4,
	STATE_READY = 0x3f,
};

/* A bucket of JITDylib::Symbols. */
struct table_entry {
	uint64_t name;
	uint64_t address;
	uint8_t target_flags, flags, state;
};

/* An entry of the SymbolStringPool. The characters follow. */
struct pooled_string {
	uint64_t length;
	uint64_t references;
};

struct candidate {
	uint64_t name;
	struct sought *function;
};

struct scan {
	struct jit *jit;
	struct sought *functions;
	size_t count;
	uint64_t bytes, pages;
	uint8_t *buffer;
	VEC(struct candidate) candidates;
};

static char *read_name(struct jit *jit, uint64_t address)
{
	struct pooled_string string;
	char name[MAX_SYMBOL_BYTES];

	if (jit_read(jit, address, &string, sizeof(string)) || !string.length ||
	    string.length >= sizeof(name) || !string.references ||
	    string.references > MAX_REFERENCES ||
	    jit_read(jit, address + sizeof(string), name, string.length + 1) || name[string.length])
		return NULL;
	for (size_t i = 0; i < string.length; i++) {
		if (iscntrl((unsigned char)name[i]))
			return NULL;
	}
	return xstrdup(name);
}

static void scan_words(struct scan *scan, size_t size)
{
	uint64_t low = scan->functions[0].start, high = scan->functions[scan->count - 1].start;

	for (size_t at = 0; at + sizeof(struct table_entry) <= size; at += sizeof(uint64_t)) {
		const struct table_entry *entry = (const struct table_entry *)(scan->buffer + at);
		unsigned int state = entry->state & STATE_MASK;
		struct sought *function;

		if (entry->address < low || entry->address > high ||
		    !(entry->flags & FLAG_CALLABLE) ||
		    (state != STATE_RESOLVED && state != STATE_EMITTED && state != STATE_READY))
			continue;
		function = bsearch(&entry->address, scan->functions, scan->count, sizeof(*function),
				   addresses__compare);
		if (function && scan->candidates.count < MAX_CANDIDATES)
			*vec_add(&scan->candidates) = (struct candidate){ entry->name, function };
	}
}

/* Windows overlap by a page, so that an entry that crosses the end of one lies within the next. */
static int scan_mapping(void *context, const struct jit_mapping *mapping)
{
	struct scan *scan = context;
	bool in_use[PAGES_AT_ONCE];

	if (mapping->prot != (PROT_READ | PROT_WRITE) || mapping->shared || mapping->inode)
		return 0;
	for (uint64_t at = mapping->start; at < mapping->end;
	     at += (PAGES_AT_ONCE - 1) * PAGE_BYTES) {
		size_t pages = MIN(PAGES_AT_ONCE, (mapping->end - at) / PAGE_BYTES);

		if ((scan->pages += pages) > MAX_PAGES_EXAMINED || scan->bytes > MAX_SCAN_BYTES)
			return -E2BIG;
		if (jit_pages_in_use(scan->jit, at, pages, in_use))
			return 0;
		for (size_t first = 0, end; first < pages; first = end + 1) {
			size_t size;

			for (end = first; end < pages && in_use[end];)
				end++;
			size = (end - first) * PAGE_BYTES;
			scan->bytes += size;
			if (size &&
			    !jit_read(scan->jit, at + first * PAGE_BYTES, scan->buffer, size))
				scan_words(scan, size);
		}
	}
	return 0;
}

static int compare_names(const void *first, const void *second)
{
	const struct candidate *a = first, *b = second;

	return COMPARE(a->name, b->name) ?: COMPARE(a->function, b->function);
}

/* A name that is claimed for two functions names neither, and so for two names of a function. */
static void settle(struct scan *scan)
{
	__cleanup_free bool *is_disputed = xcalloc(scan->count, sizeof(bool));
	const struct candidate *previous = NULL;

	vec_sort(&scan->candidates, compare_names);
	vec_for_each(candidate, &scan->candidates) {
		bool same_name = previous && previous->name == candidate->name;
		char *name;

		if (same_name && previous->function == candidate->function)
			continue;
		name = read_name(scan->jit, candidate->name);
		if (!name)
			continue;
		if (same_name)
			is_disputed[previous->function - scan->functions] = true;
		if (same_name || candidate->function->name)
			is_disputed[candidate->function - scan->functions] = true;
		free(candidate->function->name);
		candidate->function->name = name;
		previous = candidate;
	}
	for (size_t i = 0; i < scan->count; i++) {
		if (is_disputed[i])
			free(take(scan->functions[i].name, NULL));
	}
}

void orc_symbols__find(struct jit *jit, struct sought *functions, size_t count)
{
	struct scan scan = { jit, functions, count, .buffer = xcalloc(PAGES_AT_ONCE, PAGE_BYTES) };

	if (jit_each_mapping(jit, scan_mapping, &scan) == -E2BIG)
		jit_warn(jit, "its heap is over %llu GiB; some earlier functions may get no names",
			 MAX_SCAN_BYTES >> 30);
	settle(&scan);
	vec_free(&scan.candidates);
	free(scan.buffer);
}
