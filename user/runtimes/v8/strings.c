// SPDX-License-Identifier: BSD-2-Clause
#include "runtimes/v8/strings.h"

#include "runtimes/spelling.h"

#define MAX_STRING_STEPS (1U << 21)

typedef VEC(uint16_t) units_t;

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
		    v8_heap__read(heap, cursor.chars, bytes,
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

static char *to_text(const units_t *units)
{
	/* Most names are ASCII, and so fit without growing. */
	bytes_t text = { xrealloc(NULL, units->count + 1), .capacity = units->count + 1 };

	for (size_t i = 0; i < units->count; i++) {
		uint32_t next = i + 1 < units->count ? units->items[i + 1] : 0;
		uint32_t pair = spelling__join_surrogates(units->items[i], next);

		spelling__put_character(&text, pair ?: units->items[i]);
		i += !!pair;
	}
	return spelling__finish(&text);
}

char *v8_string__read_text(struct v8_heap *heap, uint64_t string)
{
	__cleanup_vec units_t units = {};

	if (v8_string__read(heap, string, V8_MAX_NAME_CHARS, collect, &units))
		return NULL;
	return to_text(&units);
}

char *v8_string__parse_text(const struct jit_blob *blob)
{
	__cleanup_vec units_t units = {};

	return v8_string__parse(blob, collect, &units) ? NULL : to_text(&units);
}
