// SPDX-License-Identifier: BSD-2-Clause
/* Little-endian, with no padding. A list or a string starts with its 64-bit length. */
#include "formats/orc_perf.h"

/* The plugin adds to each line's address where `perf inject` once put the code in its files. */
#define LINE_BIAS 0x40

struct wire_load {
	uint32_t id, record_size, pid, tid;
	uint64_t vma, start, size, index;
};

struct wire_lines {
	uint32_t id, record_size;
	uint64_t start, count;
};

struct wire_line {
	uint64_t address;
	uint32_t line, discriminator;
};

struct wire_unwind {
	uint32_t id, record_size;
	uint64_t size, header_size, mapped_size, header_address;
};

struct reader {
	struct orc_batch *batch;
	const uint8_t *at, *end;
};

static bool get(struct reader *reader, void *value, size_t size)
{
	if (size > (size_t)(reader->end - reader->at))
		return false;
	memcpy(value, reader->at, size);
	reader->at += size;
	return true;
}

/* A repeat of the string before it shares that one's copy. */
static const char *get_string(struct reader *reader)
{
	strings_t *strings = &reader->batch->strings;
	const char *last = strings->count ? strings->items[strings->count - 1] : NULL;
	const uint8_t *text;
	uint64_t length;

	if (!get(reader, &length, sizeof(length)) || length > (size_t)(reader->end - reader->at))
		return NULL;
	text = reader->at;
	reader->at += length;
	if (last && strnlen(last, length + 1) == length && !memcmp(last, text, length))
		return last;
	return *vec_add(strings) = memcpy(xcalloc(length + 1, 1), text, length);
}

static int compare_starts(const void *first, const void *second)
{
	const struct jit_code *a = first, *b = second;

	return COMPARE(a->start, b->start);
}

static bool get_load(struct reader *reader)
{
	struct wire_load load;
	const char *name;

	if (!get(reader, &load, sizeof(load)) || load.id || !(name = get_string(reader)))
		return false;
	*vec_add(&reader->batch->functions) = (struct jit_code){ load.start, load.size, name };
	return true;
}

static bool get_lines(struct reader *reader)
{
	struct orc_batch *batch = reader->batch;
	struct jit_code *function = NULL;
	size_t first = batch->lines.count;
	struct wire_lines header;
	struct wire_line line;

	if (!get(reader, &header, sizeof(header)))
		return false;
	while (header.count--) {
		const char *file;

		if (!get(reader, &line, sizeof(line)) || !(file = get_string(reader)))
			return false;
		*vec_add(&batch->lines) =
			(struct jit_line){ line.address - LINE_BIAS - header.start, line.line,
					   file };
	}
	if (batch->functions.count)
		function = bsearch(&(struct jit_code){ header.start }, batch->functions.items,
				   batch->functions.count, sizeof(*function), compare_starts);
	if (function) {
		function->lines = batch->lines.items + first;
		function->nr_lines = batch->lines.count - first;
	}
	return true;
}

static bool get_list(struct reader *reader, bool (*get_item)(struct reader *reader))
{
	uint64_t count;

	if (!get(reader, &count, sizeof(count)))
		return false;
	while (count && get_item(reader))
		count--;
	return !count;
}

int orc_batch__parse(struct orc_batch *batch, const void *data, size_t size)
{
	struct reader reader = { batch, data, (const uint8_t *)data + size };
	struct wire_unwind unwind;
	uint64_t eh_frame;

	*batch = (struct orc_batch){};
	/* Room for all the lines that it can hold, so that they never move. */
	vec_grow(&batch->lines, size / sizeof(struct wire_line) + 1);
	batch->lines.count = 0;
	if (!get_list(&reader, get_load))
		return -EBADMSG;
	vec_sort(&batch->functions, compare_starts);
	if (!get_list(&reader, get_lines) || !get(&reader, &unwind, sizeof(unwind)) ||
	    !get_string(&reader) || !get(&reader, &eh_frame, sizeof(eh_frame)))
		return -EBADMSG;
	if (unwind.record_size && unwind.size - unwind.header_size <= JIT_MAX_BLOB_BYTES)
		batch->eh_frame = (struct jit_symbol){ eh_frame, unwind.size - unwind.header_size };
	return 0;
}

void orc_batch__free(struct orc_batch *batch)
{
	vec_free(&batch->functions);
	vec_free(&batch->lines);
	strings__free(&batch->strings);
}
