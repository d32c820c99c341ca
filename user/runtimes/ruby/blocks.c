// SPDX-License-Identifier: BSD-2-Clause
/*
 * YJIT's code lies in pages. The first half of each has blocks and the entries to them, one after
 * the other. The second has the exits to the interpreter, and the stubs that compile further
 * blocks.
 */
#include <sys/mman.h>

#include "runtimes/ruby/heap.h"

#define CODE_PAGE_BYTES (16U << 10)
#define HALF_BYTES (CODE_PAGE_BYTES / 2)
/* A block's last jump may be written anew, and be longer then. */
#define MAX_GROWTH_BYTES 16
#define TIER "yjit"

struct loader {
	struct jit *jit;
	struct ruby *ruby;
	struct reader *reader;
	uint64_t time_ns; /* or 0 */
};

/* The second half of the first page begins with an exit. */
static int try_region(void *context, const struct jit_mapping *mapping)
{
	struct jit *jit = context;
	struct ruby *ruby = jit->state;
	uint8_t code[YJIT_EXIT_BYTES];

	if (mapping->inode || !(mapping->prot & PROT_EXEC) ||
	    jit_read(jit, mapping->start + HALF_BYTES, code, sizeof(code)) ||
	    !yjit_frame__read(&ruby->frame, code))
		return 0;
	ruby->region = mapping->start;
	return 1;
}

bool yjit__find_region(struct jit *jit, struct ruby *ruby)
{
	return ruby->region || jit_each_mapping(jit, try_region, jit) > 0;
}

static uint64_t page_of(const struct ruby *ruby, uint64_t address)
{
	return address - (address - ruby->region) % CODE_PAGE_BYTES;
}

static void load(const struct loader *loader, uint64_t start, uint64_t end, struct jit_code code)
{
	bool is_stub = !strcmp(code.tier, JIT_TIER_STUB);
	__cleanup_free uint8_t *bytes = is_stub ? xcalloc(end - start + 1, 1) : NULL;
	__cleanup_vec bytes_t cfi = {};

	if (bytes)
		jit_read(loader->jit, start, bytes, end - start);
	yjit_frame__put_cfi(&loader->ruby->frame, bytes, end - start, &cfi);
	code.start = start;
	code.size = end - start;
	code.cfi = cfi.items;
	code.cfi_size = cfi.count;
	code.time_ns = loader->time_ns;
	if (start < end)
		jit_load(loader->jit, &code);
}

static void load_exits(const struct loader *loader, uint64_t page)
{
	static const struct jit_code exits = { .name = YJIT_PREFIX "exits", .tier = JIT_TIER_STUB };

	load(loader, page + HALF_BYTES, page + CODE_PAGE_BYTES, exits);
}

/* The block that reaches up to `end`, or past it, now ends there. */
static void move_end(const struct loader *loader, uint64_t inside, uint64_t end)
{
	struct jit_symbol range;
	const char *known = jit_lookup(loader->jit, inside, &range);
	__cleanup_free char *name = known ? xstrdup(known) : NULL;

	if (name && range.address < end && range.address + range.size != end && strchr(name, '@'))
		load(loader, range.address, end, (struct jit_code){ .name = name, .tier = TIER });
}

/* Gives where the last block ends: what lies between it and `start` is its growth, or entries. */
static uint64_t load_entries(const struct loader *loader, uint64_t last_end, uint64_t start)
{
	static const struct jit_code entry = { .name = YJIT_PREFIX "entry", .tier = JIT_TIER_STUB };
	uint8_t code[HALF_BYTES];
	size_t size, offset;

	if (page_of(loader->ruby, last_end) != page_of(loader->ruby, start))
		last_end = page_of(loader->ruby, start);
	size = start - last_end;
	if (last_end >= start || size > sizeof(code) || jit_read(loader->jit, last_end, code, size))
		return MIN(last_end, start);
	offset = yjit_frame__find_entry(&loader->ruby->frame, code, size);
	load(loader, last_end + offset, start, entry);
	return last_end + (offset <= MAX_GROWTH_BYTES ? offset : 0);
}

/* A block that has filled a page goes on at the start of a later one. */
static void load_block(const struct loader *loader, uint64_t start, uint64_t end, uint64_t body)
{
	__cleanup_free char *label = ruby__label(loader->reader, body);
	__cleanup_free char *path = ruby__path(loader->reader, body), *name = NULL;
	struct jit_line line = { 0, ruby__first_line(loader->reader, body), path };
	struct jit_code code = { .name = "[jit ruby]", .tier = TIER, .flags = JIT_CODE_UNNAMED };
	uint64_t first = page_of(loader->ruby, start), last = page_of(loader->ruby, end);

	if (label && path) {
		name = xasprintf(YJIT_PREFIX "%s@%s:%u", label, path, line.line);
		code = (struct jit_code){
			.name = name, .tier = TIER, .lines = &line, .nr_lines = 1
		};
	}
	if (start - first < HALF_BYTES && end - last <= HALF_BYTES) {
		load(loader, start, first == last ? end : first + HALF_BYTES, code);
		if (first != last)
			load(loader, last, end, code);
	}
}

void yjit__load_new(struct jit *jit, struct ruby *ruby, const struct yjit_block *block)
{
	struct loader loader = { jit, ruby, &ruby->reader };
	uint64_t start = ruby->region + block->start, end = ruby->region + block->end;
	uint64_t last_end = take(ruby->last_end, end);

	if (last_end && last_end <= start && !jit_lookup(jit, last_end, NULL))
		move_end(&loader, last_end - 1, load_entries(&loader, last_end, start));
	else if (last_end && last_end > start && page_of(ruby, last_end) != page_of(ruby, start))
		load_entries(&loader, last_end, start);
	/* A jump to the very next byte is taken out, and the new block begins in its place. */
	move_end(&loader, start, start);
	load_block(&loader, start, end, block->body);
	if (!jit_lookup(jit, page_of(ruby, end) + HALF_BYTES, NULL))
		load_exits(&loader, page_of(ruby, end));
}

static int compare_starts(const void *first, const void *second)
{
	const struct yjit_block *a = first, *b = second;

	return COMPARE(a->start, b->start) ?: COMPARE(a->end, b->end);
}

static void load_all(const struct loader *loader, const yjit_blocks_t *blocks)
{
	struct ruby *ruby = loader->ruby;
	uint64_t page = ruby->region;

	load_exits(loader, page);
	if (blocks->count)
		load_entries(loader, page, ruby->region + blocks->items[0].start);
	vec_for_each(block, blocks) {
		uint64_t end = ruby->last_end = ruby->region + block->end;

		if (block + 1 < blocks->items + blocks->count) {
			uint64_t next = ruby->region + block[1].start;
			uint64_t grown = load_entries(loader, end, next);

			end = page_of(ruby, grown) == page_of(ruby, end) ? grown : end;
		}
		if (take(page, page_of(ruby, end)) != page_of(ruby, end))
			load_exits(loader, page);
		load_block(loader, ruby->region + block->start, end, block->body);
	}
}

int yjit__walk(struct jit *jit, struct ruby *ruby)
{
	__cleanup_reader struct reader reader = { jit };
	__cleanup_vec yjit_blocks_t blocks = {};
	int err = yjit_blocks__find(&blocks, jit, ruby->layout);

	if (err)
		return err;
	vec_sort(&blocks, compare_starts);
	load_all(&(struct loader){ jit, ruby, &reader, ruby->unseen_since_ns }, &blocks);
	return JIT_WALK_COMPLETE;
}
