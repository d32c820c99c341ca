// SPDX-License-Identifier: BSD-2-Clause
#include "perf/replacements.h"

#include "base/hash.h"

/* Far above the types of the kernel and of perf. */
#define RECORD_FUNCTION 0x4a530001 /* four strings: runtime, tier, name and file */
#define RECORD_CALLS 0x4a530002 /* a 64-bit count, and that many of struct stored_call */
#define RECORD_CGROUP 0x4a530003 /* a string: the cgroup of the samples that follow, or "" */

#define CALLS_PER_RECORD 4096
/* Past this the writer forgets its functions, and numbers them anew as they come again. */
#define MAX_REMEMBERED_BYTES (16U << 20)

struct numbered_function {
	UT_hash_handle hh;
	uint32_t number;
	char key[];
};

static void write_record(FILE *out, uint32_t type, const bytes_t *body)
{
	struct perf_event_header header = { type, 0, sizeof(header) + body->count };

	fwrite(&header, sizeof(header), 1, out);
	fwrite(body->items, body->count, 1, out);
}

uint32_t replacement_writer__number(struct replacement_writer *writer, FILE *out,
				    const char *runtime, const struct jit_source_frame *call)
{
	const char *texts[] = { runtime, call->tier, call->name, call->file };
	struct numbered_function *function;
	bytes_t *key = &writer->key;

	key->count = 0;
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		bytes__append(key, texts[i], strlen(texts[i]) + 1);
	bytes__align(key, 8);
	HASH_FIND(hh, writer->functions, key->items, key->count, function);
	if (function)
		return function->number;
	if (writer->bytes > MAX_REMEMBERED_BYTES) {
		hash_free(writer->functions, free);
		writer->bytes = 0;
	}
	writer->bytes += sizeof(*function) + key->count;
	function = xcalloc(1, sizeof(*function) + key->count);
	function->number = ++writer->count;
	memcpy(function->key, key->items, key->count);
	HASH_ADD(hh, writer->functions, key, key->count, function);
	write_record(out, RECORD_FUNCTION, key);
	return function->number;
}

void replacement_writer__free(struct replacement_writer *writer)
{
	hash_free(writer->functions, free);
	vec_free(&writer->key);
}

void stored_calls__write(const stored_calls_t *calls, FILE *out)
{
	for (size_t done = 0; done < calls->count; done += CALLS_PER_RECORD) {
		size_t count = MIN(calls->count - done, CALLS_PER_RECORD);
		__cleanup_vec bytes_t body = {};

		bytes__put(&body, uint64_t, count);
		bytes__append(&body, calls->items + done, count * sizeof(*calls->items));
		bytes__align(&body, 8);
		write_record(out, RECORD_CALLS, &body);
	}
}

void perf_record__write_cgroup(FILE *out, const char *cgroup)
{
	__cleanup_vec bytes_t body = {};

	bytes__append(&body, cgroup, strlen(cgroup) + 1);
	bytes__align(&body, 8);
	write_record(out, RECORD_CGROUP, &body);
}

bool perf_record__is_replacement(const struct perf_record *record)
{
	return record->type >= RECORD_FUNCTION && record->type <= RECORD_CGROUP;
}

static int add_function(struct replacement_reader *reader, const char *at, size_t size)
{
	const char *texts[4], *end = at + size;

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		texts[i] = at;
		at = memchr(at, '\0', end - at);
		if (!at++)
			return -EBADMSG;
	}
	*vec_add(&reader->functions) = namer__source_frame(
		reader->namer, texts[0],
		&(struct jit_source_frame){ texts[2], texts[3], 0,
					    *texts[1] ? texts[1] : JIT_TIER_INTERPRETER });
	return 0;
}

static int add_calls(struct replacement_reader *reader, const char *at, size_t size)
{
	uint64_t count = size < sizeof(count) ? UINT64_MAX : load_as(uint64_t, at);

	if (count > CALLS_PER_RECORD || sizeof(count) + count * sizeof(struct stored_call) > size ||
	    reader->next.count > 2 * CALLS_PER_RECORD)
		return -EBADMSG;
	for (at += sizeof(count); count--; at += sizeof(struct stored_call)) {
		struct stored_call call = load_as(struct stored_call, at);
		struct replacement replacement = { call.index };

		if (call.function > reader->functions.count)
			return -EBADMSG;
		if (call.function)
			replacement.frame = reader->functions.items[call.function - 1];
		replacement.frame.line = replacement.frame.file ? call.line : 0;
		*vec_add(&reader->next) = replacement;
	}
	return 0;
}

int replacement_reader__add(struct replacement_reader *reader, const struct perf_record *record)
{
	const char *body = (const char *)record->bytes + sizeof(struct perf_event_header);
	size_t size = record->size - sizeof(struct perf_event_header);

	if (record->type == RECORD_CGROUP) {
		if (!memchr(body, '\0', size))
			return -EBADMSG;
		reader->cgroup = *body ? namer__text(reader->namer, body) : NULL;
		return 0;
	}
	return record->type == RECORD_FUNCTION ? add_function(reader, body, size)
					       : add_calls(reader, body, size);
}

void replacement_reader__free(struct replacement_reader *reader)
{
	vec_free(&reader->functions);
	vec_free(&reader->next);
}
