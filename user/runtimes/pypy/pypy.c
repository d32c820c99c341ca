// SPDX-License-Identifier: BSD-2-Clause
/*
 * PyPy keeps a skip list of its loops and bridges for its own profiler. It calls nothing that can
 * be probed, and never changes the protection of its code, so the list is polled.
 */
#include "runtimes/pypy/pypy.h"

#include <sys/mman.h>

#include "base/search.h"
#include "runtimes/addresses.h"
#include "runtimes/known.h"

#define MAX_PIECES (1U << 20)
#define MAX_CODES (1U << 18)
#define MAX_DATA_BYTES (16U << 20)
#define MAX_SCANNED_BYTES (4U << 20)
#define ROUTINES_BYTES (2 * PAGE_BYTES)
#define LABEL "[jit pypy]"
#define FIRST_POLL_MS 50U
#define LAST_POLL_MS 400U

/* The list's head is a node with no start and no details. */
struct node {
	uint64_t start;
	uint64_t details;
	uint64_t next;
};

/* The words come in fours, each of which begins with a code object's id. The first is outermost. */
struct details {
	uint32_t size, nr_words;
	uint64_t words;
};

/* A loop or a bridge. */
struct piece {
	uint64_t start, size, id;
};

typedef VEC(struct piece) pieces_t;

struct pypy {
	const struct jit_module *module;
	uint64_t head;
	pieces_t pieces; /* of the last walk */
	pieces_t calls; /* the parts of the JIT's own routines that call out */
	bool has_calls;
	pypy_codes_t codes;
	struct pypy_frame frame;
};

/* A RegExp's loops have no code object. */
static bool read_piece(struct reader *reader, const struct node *node, struct piece *piece)
{
	struct details details;

	if (reader__read(reader, node->details, &details, sizeof(details)) ||
	    details.nr_words % 4 || !details.size || details.size > JIT_MAX_CODE_BYTES)
		return false;
	*piece = (struct piece){ node->start, details.size,
				 details.nr_words ? reader__pointer(reader, details.words) : 0 };
	return true;
}

static int holds_as_code(void *address, const struct jit_mapping *mapping)
{
	return *(uint64_t *)address - mapping->start < mapping->end - mapping->start &&
	       !mapping->inode && mapping->prot & PROT_EXEC;
}

static uint64_t find_head(struct jit *jit, struct reader *reader, const struct jit_module *module)
{
	struct node head, first;
	struct jit_symbol data;
	struct piece piece;

	if (jit_binary_section(module->binary, ".bss", &data))
		return 0;
	for (uint64_t at = 0; at < MIN(data.size, MAX_DATA_BYTES); at += sizeof(uint64_t)) {
		if (!reader__read(reader, module->bias + data.address + at, &head, sizeof(head)) &&
		    !head.start && !head.details && head.next >= PAGE_BYTES &&
		    !reader__read(reader, head.next, &first, sizeof(first)) &&
		    read_piece(reader, &first, &piece) &&
		    jit_each_mapping(jit, holds_as_code, &piece.start) > 0)
			return module->bias + data.address + at;
	}
	return 0;
}

/* False if the list has changed under the reader. It is sorted. */
static bool read_pieces(pieces_t *pieces, struct reader *reader, uint64_t head)
{
	struct node node = { .next = reader__pointer(reader, head + offsetof(struct node, next)) };
	struct piece piece = {};

	while (node.next && pieces->count < MAX_PIECES) {
		uint64_t end = piece.start + piece.size;

		if (reader__read(reader, node.next, &node, sizeof(node)) || node.start < end ||
		    !read_piece(reader, &node, &piece))
			return false;
		*vec_add(pieces) = piece;
	}
	return true;
}

/* An id is never used again. Those that no piece has any longer are forgotten. */
static void update_codes(struct pypy *pypy, const pieces_t *pieces)
{
	__cleanup(pypy_codes__free) pypy_codes_t old = take(pypy->codes, (pypy_codes_t){});
	__cleanup_vec addresses_t ids = {};

	vec_for_each(piece, pieces) {
		if (piece->id)
			*vec_add(&ids) = piece->id;
	}
	addresses__sort_unique(&ids);
	for (size_t i = 0; i < MIN(ids.count, MAX_CODES); i++) {
		struct pypy_code fresh = { ids.items[i] },
				 *known = pypy_codes__find(&old, fresh.id);

		*vec_add(&pypy->codes) = known ? take(*known, fresh) : fresh;
	}
}

static bool was_in_use(const pieces_t *old, const struct piece *piece)
{
	size_t count = vec_count_leading(each, old, each->start < piece->start + piece->size);

	return count && old->items[count - 1].start + old->items[count - 1].size > piece->start;
}

/* False if it was known. New code in unused memory has been there since the last walk at most. */
static bool load(struct jit *jit, struct pypy *pypy, const struct piece *piece)
{
	const struct pypy_code *source = pypy_codes__find(&pypy->codes, piece->id);
	struct jit_code code = { piece->start, piece->size, LABEL, "trace", JIT_CODE_UNNAMED };
	__cleanup_vec bytes_t bytes = {}, cfi = {};
	struct jit_line line;
	bool is_known;

	if (source && source->name) {
		line = (struct jit_line){ 0, source->line, source->file };
		code = (struct jit_code){ code.start, code.size,      source->name,
					  code.tier,  .lines = &line, .nr_lines = 1 };
	}
	is_known = function__is_known(jit, &code);
	if (!is_known && code.size <= MAX_SCANNED_BYTES &&
	    !jit_read(jit, code.start, vec_grow(&bytes, code.size), code.size))
		pypy_frame__put_cfi(&pypy->frame, bytes.items, code.size, &cfi);
	code.cfi = cfi.items;
	code.cfi_size = cfi.count;
	if (!was_in_use(&pypy->pieces, piece))
		code.time_ns = jit->last_walk_ns;
	jit_load(jit, &code);
	return !is_known;
}

/* What has gone may have done so right after the last walk, and other code may have run there. */
static void end_freed(struct jit *jit, const pieces_t *old, const pieces_t *now)
{
	vec_for_each(piece, old) {
		const struct piece *same = now->count ? bsearch(piece, now->items, now->count,
								sizeof(*piece), addresses__compare)
						      : NULL;

		if (!same || same->size != piece->size || same->id != piece->id)
			jit_unload_at(jit, piece->start, piece->size, jit->last_walk_ns);
	}
}

/* The routines come first in the first mapping, and are there before any loop. */
static int find_calls(void *context, const struct jit_mapping *mapping)
{
	struct jit *jit = context;
	struct pypy *pypy = jit->state;
	struct piece whole = { mapping->start, mapping->end - mapping->start };
	uint8_t code[ROUTINES_BYTES];
	size_t length = 0;

	if (!was_in_use(&pypy->pieces, &whole) || jit_read(jit, whole.start, code, sizeof(code)))
		return 0;
	for (size_t at = 0;
	     (at += pypy_frame__find_call(code + at, sizeof(code) - at, &length)) < sizeof(code);) {
		if (length)
			*vec_add(&pypy->calls) = (struct piece){ whole.start + at, length };
	}
	return 0;
}

/* They get unwind data, since the collector runs below them. */
static void load_calls(struct jit *jit, struct pypy *pypy)
{
	__cleanup_vec bytes_t cfi = {};

	if (pypy->pieces.count && !take(pypy->has_calls, true))
		jit_each_mapping(jit, find_calls, jit);
	pypy_frame__put_call_cfi(&cfi);
	vec_for_each(call, &pypy->calls) {
		if (!was_in_use(&pypy->pieces, call))
			jit_load(jit, &(struct jit_code){ call->start, call->size, LABEL,
							  JIT_TIER_STUB, JIT_CODE_UNNAMED,
							  .cfi = cfi.items, .cfi_size = cfi.count,
							  .time_ns = jit->last_walk_ns });
	}
}

static bool has_a_name(const pypy_codes_t *codes)
{
	vec_for_each(code, codes) {
		if (code->name)
			return true;
	}
	return false;
}

static int pypy_walk(struct jit *jit)
{
	__cleanup_reader struct reader reader = { jit };
	__cleanup_vec pieces_t pieces = {};
	struct pypy *pypy = jit->state;
	bool has_news = false;

	pypy->head = pypy->head ?: find_head(jit, &reader, pypy->module);
	if (pypy->head && !read_pieces(&pieces, &reader, pypy->head))
		return -EAGAIN;
	update_codes(pypy, &pieces);
	pypy_codes__search(&pypy->codes, jit);
	if (jit->last_walk_ns)
		end_freed(jit, &pypy->pieces, &pieces);
	vec_for_each(piece, &pieces)
		has_news |= load(jit, pypy, piece);
	vec_free(&pypy->pieces);
	pypy->pieces = take(pieces, (pieces_t){});
	load_calls(jit, pypy);
	jit->tick_ms = has_news ? FIRST_POLL_MS : MIN(2 * jit->tick_ms, LAST_POLL_MS);
	if (pypy->codes.count && !has_a_name(&pypy->codes))
		jit_warn(jit, "its code objects have an unknown layout, so its code gets labels");
	return JIT_WALK_COMPLETE;
}

static enum jit_detection pypy_detect(struct jit_binary *binary)
{
	return jit_binary_symbol(binary, "pypy_main_startup", NULL) ? JIT_ABSENT : JIT_INCIDENTAL;
}

static int pypy_bind(struct jit *jit, const struct jit_module *module)
{
	struct pypy *pypy = jit->state = jit->state ?: xcalloc(1, sizeof(*pypy));

	pypy->module = pypy->module ?: module;
	jit->tick_ms = FIRST_POLL_MS;
	jit_describe(jit, "PyPy in %s: loops and bridges by their functions, by repeated walks",
		     jit_binary_name(module->binary));
	return 0;
}

static void pypy_free(struct jit *jit)
{
	struct pypy *pypy = jit->state;

	pypy_codes__free(&pypy->codes);
	vec_free(&pypy->pieces);
	vec_free(&pypy->calls);
	free(pypy);
}

const struct jit_runtime pypy_runtime = {
	.version = JIT_INTERFACE_VERSION,
	.name = "pypy",
	.detect = pypy_detect,
	.bind = pypy_bind,
	.walk = pypy_walk,
	.tick = jit_request_walk,
	.free = pypy_free,
};
