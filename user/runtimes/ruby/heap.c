// SPDX-License-Identifier: BSD-2-Clause
#include "runtimes/ruby/heap.h"

#include <sys/mman.h>

#define HEAP_PAGE_BYTES (64ULL << 10)
#define DESCRIPTOR_WORDS 8
#define MAX_BLOCKS (1U << 22)
#define MAX_VECTOR_LENGTH 65536
#define PAYLOAD_VERSIONS 0
#define PAYLOAD_DEAD_BLOCKS 48

/* Rust's Vec, as its compilers have laid it out so far. */
struct vector {
	uint64_t capacity, items, length;
};

struct search {
	struct reader reader;
	const struct ruby_layout *layout;
	yjit_blocks_t *blocks;
	size_t nr_fits, nr_misfits; /* of vectors of blocks */
	uint64_t budget; /* of vector items that may still be read */
};

static struct vector read_vector(struct search *search, uint64_t address)
{
	struct vector vector;

	reader__copy(&search->reader, address, &vector, sizeof(vector));
	if (vector.length > vector.capacity ||
	    vector.length > MIN(MAX_VECTOR_LENGTH, search->budget))
		vector.length = 0;
	search->budget -= vector.length;
	return vector;
}

static void add_blocks(struct search *search, uint64_t address, uint64_t iseq, uint64_t body)
{
	struct vector vector = read_vector(search, address);
	struct reader *reader = &search->reader;

	for (uint64_t i = 0; i < vector.length; i++) {
		uint64_t at = reader__pointer(reader, vector.items + i * sizeof(uint64_t));
		struct yjit_block block = { .body = body };

		reader__copy(reader, at + search->layout->block_start, &block,
			     2 * sizeof(uint32_t));
		if (reader__pointer(reader, at + search->layout->block_iseq) != iseq) {
			search->nr_misfits++;
			return;
		}
		if (block.start < block.end)
			*vec_add(search->blocks) = block;
	}
	search->nr_fits += vector.length > 0;
}

/* The payload has a vector of blocks for each word of bytecode. */
static void visit_iseq(struct search *search, uint64_t iseq, uint64_t body)
{
	uint64_t payload = reader__pointer(&search->reader, body + search->layout->body_payload);
	__cleanup_free char *label = payload ? ruby__label(&search->reader, body) : NULL;
	struct vector versions;

	/* Other objects may hold a word that looks like an iseq's flags. */
	if (!label)
		return;
	versions = read_vector(search, payload + PAYLOAD_VERSIONS);
	for (uint64_t i = 0; i < versions.length; i++)
		add_blocks(search, versions.items + i * sizeof(versions), iseq, body);
	add_blocks(search, payload + PAYLOAD_DEAD_BLOCKS, iseq, body);
}

/* A page begins with a pointer to its descriptor, which points at the page's first slot. */
static bool is_heap_page(struct jit *jit, uint64_t page)
{
	uint64_t address, descriptor[DESCRIPTOR_WORDS];
	bool in_use;

	if (jit_pages_in_use(jit, page, 1, &in_use) || !in_use ||
	    jit_read(jit, page, &address, sizeof(address)) ||
	    jit_read(jit, address, descriptor, sizeof(descriptor)))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(descriptor); i++) {
		if (descriptor[i] - page < HEAP_PAGE_BYTES)
			return true;
	}
	return false;
}

static int search_mapping(void *context, const struct jit_mapping *mapping)
{
	__cleanup_free uint64_t *words = NULL;
	struct search *search = context;
	struct jit *jit = search->reader.jit;

	if (mapping->inode || mapping->prot != (PROT_READ | PROT_WRITE))
		return 0;
	words = xrealloc(NULL, HEAP_PAGE_BYTES);
	for (uint64_t page = roundup(mapping->start, HEAP_PAGE_BYTES);
	     page + HEAP_PAGE_BYTES <= mapping->end && !search->reader.lost;
	     page += HEAP_PAGE_BYTES) {
		if (!is_heap_page(jit, page) || jit_read(jit, page, words, HEAP_PAGE_BYTES))
			continue;
		for (size_t i = 1; i + RUBY_ISEQ_BODY / 8 < HEAP_PAGE_BYTES / 8; i++) {
			if (ruby__is_iseq(words[i]))
				visit_iseq(search, page + 8 * i, words[i + RUBY_ISEQ_BODY / 8]);
		}
	}
	return search->reader.lost;
}

int yjit_blocks__find(yjit_blocks_t *blocks, struct jit *jit, const struct ruby_layout *layout)
{
	struct search search = { { jit }, layout, blocks, .budget = 16ULL * MAX_BLOCKS };
	int err = jit_each_mapping(jit, search_mapping, &search);

	reader__free(&search.reader);
	if (blocks->count > MAX_BLOCKS)
		return -E2BIG;
	return err ?: search.nr_misfits > search.nr_fits ? -EPROTO : 0;
}
