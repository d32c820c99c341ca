// SPDX-License-Identifier: BSD-2-Clause
#include "runtimes/llvm/backfill.h"

#include <sys/mman.h>

#include "arch/x86_64/x86_64.h"
#include "runtimes/llvm/orc_symbols.h"

#define MAX_TABLE_BYTES_IN_ALL (128U << 20)

struct found_frame {
	uint64_t address;
	bytes_t table;
	fdes_t fdes; /* by ascending start */
};

struct backfill {
	struct jit *jit;
	VEC(struct jit_symbol) jit_memory;
	VEC(struct found_frame) frames;
	VEC(struct sought) sought; /* by ascending start */
};

/* libgcc also knows the frames of static programs, which need no names from us. */
static int note_jit_memory(void *context, const struct jit_mapping *mapping)
{
	struct backfill *backfill = context;

	if (mapping->inode ? mapping->shared : mapping->prot != PROT_NONE)
		*vec_add(&backfill->jit_memory) =
			(struct jit_symbol){ mapping->start, mapping->end - mapping->start };
	return 0;
}

static int compare_with_range(const void *key, const void *element)
{
	const struct jit_symbol *range = element;
	uint64_t address = *(const uint64_t *)key;

	return address < range->address ? -1 : address - range->address >= range->size;
}

static size_t read_frame(struct backfill *backfill, uint64_t address)
{
	struct found_frame *frame = vec_add(&backfill->frames);
	size_t kept = 0;

	frame->address = address;
	if (!libgcc__read_frame(backfill->jit, address, &frame->table))
		fdes__parse(&frame->fdes, frame->table.items, frame->table.count, address, 0);
	vec_for_each(fde, &frame->fdes) {
		if (!bsearch(&fde->start, backfill->jit_memory.items, backfill->jit_memory.count,
			     sizeof(struct jit_symbol), compare_with_range))
			continue;
		frame->fdes.items[kept++] = *fde;
		if (!function__is_named(backfill->jit, fde->start, fde->size))
			vec_add(&backfill->sought)->start = fde->start;
	}
	frame->fdes.count = kept;
	vec_sort(&frame->fdes, fdes__compare_starts);
	return frame->table.capacity;
}

static struct sought *sought_at(const struct backfill *backfill, uint64_t start)
{
	if (!backfill->sought.count)
		return NULL;
	return bsearch(&start, backfill->sought.items, backfill->sought.count,
		       sizeof(struct sought), addresses__compare);
}

/*
 * On x86-64, LLVM's fast register allocator, unlike the optimising one, saves no register on entry.
 * arm64 has no such sign.
 */
static bool is_unoptimised(struct jit *jit, uint64_t start)
{
	uint8_t first;

	return arch == &arch_x86_64 && !jit_read(jit, start, &first, 1) &&
	       !x86_64__saves_register(first);
}

/*
 * PostgreSQL numbers the functions of module M as it makes them: evalexpr_M_N, and the local
 * deform_M_N, which ORC does not list. An unoptimised module has them all, in that order.
 */
static void name_postgres_locals(struct backfill *backfill, const fdes_t *fdes)
{
	const struct sought *first = sought_at(backfill, fdes->items[0].start);
	__cleanup_free char *module = NULL;
	bool follows_expression = false;

	if (!first || !first->name || !starts_with(first->name, "evalexpr_"))
		return;
	module = xstrdup(first->name + strlen("evalexpr_"));
	*strchrnul(module, '_') = '\0';
	for (size_t i = 0; i < fdes->count; i++) {
		__cleanup_free char *expected = xasprintf("evalexpr_%s_%zu", module, i);
		const struct sought *function = sought_at(backfill, fdes->items[i].start);

		if (!function ||
		    (function->name ? strcmp(function->name, expected) != 0 : !follows_expression))
			return;
		if (!function->name && !is_unoptimised(backfill->jit, fdes->items[i - 1].start))
			return;
		follows_expression = function->name;
	}
	for (size_t i = 0; i < fdes->count; i++) {
		struct sought *function = sought_at(backfill, fdes->items[i].start);

		function->name = function->name ?: xasprintf("deform_%s_%zu", module, i);
	}
}

static void load_frame(struct backfill *backfill, struct frames *frames,
		       const struct found_frame *found)
{
	struct frame *known = frames__find(frames, found->address);
	struct frame *added = known ? NULL : frames__add(frames, found->address, 0);

	name_postgres_locals(backfill, &found->fdes);
	vec_for_each(fde, &found->fdes) {
		const struct sought *function = sought_at(backfill, fde->start);
		struct jit_code code = { fde->start, fde->size, function ? function->name : NULL,
					 .cfi = fde->cfi, .cfi_size = fde->cfi_size };

		/* The name takes over the whole life of a placeholder, unless events were lost. */
		if (known && jit_lookup(backfill->jit, fde->start, NULL))
			code.time_ns = known->time_ns;
		frames__load(backfill->jit, frames, added, &code);
	}
}

int backfill__walk(struct jit *jit, struct frames *frames)
{
	__cleanup_vec addresses_t addresses = {};
	struct backfill backfill = { jit };
	size_t bytes = 0;

	libgcc__list_frames(jit, &frames->roots, &addresses);
	if (addresses.count)
		jit_each_mapping(jit, note_jit_memory, &backfill);
	vec_for_each(address, &addresses) {
		if (backfill.jit_memory.count && bytes <= MAX_TABLE_BYTES_IN_ALL)
			bytes += read_frame(&backfill, *address);
	}
	vec_sort(&backfill.sought, addresses__compare);
	if (frames->has_orc && backfill.sought.count)
		orc_symbols__find(jit, backfill.sought.items, backfill.sought.count);
	vec_for_each(frame, &backfill.frames) {
		if (frame->fdes.count)
			load_frame(&backfill, frames, frame);
		vec_free(&frame->table);
		vec_free(&frame->fdes);
	}
	vec_for_each(function, &backfill.sought)
		free(function->name);
	vec_free(&backfill.sought);
	vec_free(&backfill.frames);
	vec_free(&backfill.jit_memory);
	return bytes > MAX_TABLE_BYTES_IN_ALL ? -E2BIG : 0;
}
