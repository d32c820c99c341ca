// SPDX-License-Identifier: BSD-2-Clause
#include "runtimes/v8/memory.h"

/* Only a real read can learn that a walk has run out of time. */
#define LOADS_PER_FORCED_READ 4096
#define MAX_STRING_STEPS (1U << 21)
#define PAGES_PER_RUN (V8_PAGE_BYTES / PAGE_BYTES)
#define PAGES_PER_QUERY (64 * PAGES_PER_RUN)

struct kept_page {
	uint64_t address;
	uint8_t bytes[PAGE_BYTES];
};

struct v8_memory {
	struct jit *jit;
	bool lost;
	size_t loads;
	size_t nr_pages;
	struct kept_page pages[];
};

typedef VEC(uint16_t) units_t;

struct v8_heap v8_heap__open(struct jit *jit, const struct v8_layout *layout, size_t nr_pages)
{
	struct v8_memory *memory =
		xcalloc(1, sizeof(*memory) + nr_pages * sizeof(struct kept_page));

	memory->jit = jit;
	memory->nr_pages = nr_pages;
	return (struct v8_heap){ .layout = layout, .memory = memory };
}

void v8_heap__close(struct v8_heap *heap)
{
	free(heap->memory);
}

bool v8_heap__is_lost(const struct v8_heap *heap)
{
	return heap->memory->lost;
}

static int read_bytes(struct v8_memory *memory, uint64_t address, void *buffer, size_t size)
{
	int err = memory->lost ? -ESRCH : jit_read(memory->jit, address, buffer, size);

	memory->lost = err && err != -EFAULT;
	return err;
}

static int read_kept(struct v8_memory *memory, uint64_t address, void *buffer, size_t size)
{
	uint64_t offset = address % PAGE_BYTES, base = address - offset;
	struct kept_page *page;

	if (!memory->nr_pages || !base || offset + size > PAGE_BYTES || memory->lost ||
	    ++memory->loads % LOADS_PER_FORCED_READ == 0)
		return read_bytes(memory, address, buffer, size);
	page = &memory->pages[base / PAGE_BYTES % memory->nr_pages];
	if (page->address != base)
		page->address = read_bytes(memory, base, page->bytes, PAGE_BYTES) ? 0 : base;
	if (!page->address)
		return -EFAULT;
	memcpy(buffer, page->bytes + offset, size);
	return 0;
}

__u64 v8_load(struct v8_heap *heap, __u64 address, __u32 size)
{
	uint64_t value = 0;

	if (!read_kept(heap->memory, address, &value, size))
		return value;
	heap->failed = true;
	return 0;
}

int v8_heap__each_run(struct v8_heap *heap, uint64_t start, uint64_t end, v8_run_fn fn,
		      void *context)
{
	__cleanup_free uint8_t *bytes = xrealloc(NULL, V8_PAGE_BYTES);
	bool in_use[PAGES_PER_QUERY];
	int result = 0;

	for (; !result && start < end; start += PAGES_PER_QUERY * PAGE_BYTES) {
		size_t count = MIN((end - start) / PAGE_BYTES, PAGES_PER_QUERY), run;

		result = jit_pages_in_use(heap->memory->jit, start, count, in_use);
		for (size_t i = 0; !result && i < count; i += run ?: 1) {
			uint64_t address = start + i * PAGE_BYTES;

			for (run = 0; run < PAGES_PER_RUN && i + run < count && in_use[i + run];)
				run++;
			if (run && !read_bytes(heap->memory, address, bytes, run * PAGE_BYTES))
				result = fn(context, address, bytes, run * PAGE_BYTES);
		}
	}
	return result;
}

uint64_t v8_heap__owner(struct v8_heap *heap, uint64_t address)
{
	uint64_t header = address & ~(V8_PAGE_BYTES - 1);

	if (heap->layout->page_metadata)
		header = v8_load(heap, header + heap->layout->page_metadata, 8);
	return header ? v8_load(heap, header + heap->layout->page_heap, 8) : 0;
}

static void give_piece(const struct v8_piece *piece, const uint8_t *bytes, v8_chars_fn fn,
		       void *context)
{
	uint16_t chars[V8_MAX_PIECE_CHARS];

	if (piece->width == sizeof(*chars))
		memcpy(chars, bytes, piece->length * sizeof(*chars));
	for (size_t i = 0; piece->width == 1 && i < piece->length; i++)
		chars[i] = bytes[i];
	fn(context, chars, piece->length);
}

int v8_string__read(struct v8_heap *heap, uint64_t string, uint32_t limit, v8_chars_fn fn,
		    void *context)
{
	uint8_t bytes[V8_MAX_PIECE_CHARS * sizeof(uint16_t)];
	struct v8_cursor cursor = {};

	v8_cursor_start(heap, &cursor, string, limit);
	for (size_t steps = 0; steps < MAX_STRING_STEPS; steps++) {
		enum v8_step step = v8_cursor_step(heap, &cursor);

		if (step == V8_STEP_DOWN)
			continue;
		if (step == V8_STEP_END)
			return 0;
		if (step == V8_STEP_FAILED ||
		    read_kept(heap->memory, cursor.chars, bytes,
			      (size_t)cursor.piece.length * cursor.piece.width))
			return -EFAULT;
		give_piece(&cursor.piece, bytes, fn, context);
	}
	return -E2BIG;
}

int v8_string__parse(const struct jit_blob *blob, v8_chars_fn fn, void *context)
{
	const uint8_t *bytes = blob->data;
	struct v8_piece piece;

	for (size_t at = 0; at < blob->size; at += (size_t)piece.length * piece.width) {
		if (blob->size - at < sizeof(piece))
			return -EBADMSG;
		memcpy(&piece, bytes + at, sizeof(piece));
		at += sizeof(piece);
		if (piece.width < 1 || piece.width > 2 || piece.length > V8_MAX_PIECE_CHARS ||
		    (size_t)piece.length * piece.width > blob->size - at)
			return -EBADMSG;
		give_piece(&piece, bytes + at, fn, context);
	}
	return 0;
}

static void collect(void *units, const uint16_t *chars, size_t count)
{
	if (count)
		memcpy(vec_grow((units_t *)units, count), chars, count * sizeof(*chars));
}

/* wcrtomb() would refuse a lone surrogate. Encoded like any other, it is escaped later. */
static char *put_utf8(char *out, uint32_t c)
{
	static const uint8_t leads[] = { 0, 0xc0, 0xe0, 0xf0 };
	int more = (c >= 0x80) + (c >= 0x800) + (c >= 0x10000);

	*out++ = (char)(leads[more] | c >> (6 * more));
	while (more--)
		*out++ = (char)(0x80 | ((c >> (6 * more)) & 0x3f));
	return out;
}

static char *to_text(const units_t *units)
{
	char *text = xrealloc(NULL, 4 * units->count + 1), *out = text;

	for (size_t i = 0; i < units->count; i++) {
		uint32_t c = units->items[i], next = i + 1 < units->count ? units->items[i + 1] : 0;

		if ((c & 0xfc00) == 0xd800 && (next & 0xfc00) == 0xdc00) {
			c = 0x10000 + ((c & 0x3ff) << 10 | (next & 0x3ff));
			i++;
		}
		out = c ? put_utf8(out, c) : stpcpy(out, "\\x00");
	}
	*out = '\0';
	return text;
}

char *v8_string__read_text(struct v8_heap *heap, uint64_t string)
{
	__cleanup_vec units_t units = {};

	return v8_string__read(heap, string, V8_MAX_NAME_CHARS, collect, &units) ? NULL
										 : to_text(&units);
}

char *v8_string__parse_text(const struct jit_blob *blob)
{
	__cleanup_vec units_t units = {};

	return v8_string__parse(blob, collect, &units) ? NULL : to_text(&units);
}
