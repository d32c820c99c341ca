// SPDX-License-Identifier: BSD-2-Clause
#include "reports/pprof_stream.h"

#define CHUNK_BYTES (64U << 10)
#define GZIP_WINDOW_BITS (MAX_WBITS + 16)
/* Addresses are offsets in their files. pprof merges only mappings of one size. */
#define MAPPING_BYTES (1ULL << 47)

static void *allocate(void *context, unsigned int count, unsigned int size)
{
	return xcalloc(count, size);
}

static void release(void *context, void *pointer)
{
	free(pointer);
}

void pprof_stream__open(struct pprof_stream *stream, FILE *out)
{
	*stream = (struct pprof_stream){ out, { .zalloc = allocate, .zfree = release } };
	deflateInit2(&stream->gzip, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, MAX_MEM_LEVEL,
		     Z_DEFAULT_STRATEGY);
	pprof_stream__text(stream, NULL);
}

static void compress_packed(struct pprof_stream *stream, int flush)
{
	uint8_t chunk[CHUNK_BYTES];

	stream->gzip.next_in = stream->packed.items;
	stream->gzip.avail_in = take(stream->packed.count, 0);
	do {
		stream->gzip.next_out = chunk;
		stream->gzip.avail_out = sizeof(chunk);
		deflate(&stream->gzip, flush);
		fwrite(chunk, 1, sizeof(chunk) - stream->gzip.avail_out, stream->out);
	} while (!stream->gzip.avail_out);
}

void pprof_stream__put(struct pprof_stream *stream, const Pprof__Profile *piece)
{
	pprof__profile__pack(piece,
			     vec_grow(&stream->packed, pprof__profile__get_packed_size(piece)));
	if (stream->packed.count >= CHUNK_BYTES)
		compress_packed(stream, Z_NO_FLUSH);
}

int64_t pprof_stream__text(struct pprof_stream *stream, const char *text)
{
	const char *key = text && *text ? text : NULL;
	size_t known = stream->texts.count;
	uint32_t index = id_table__add(&stream->texts, &key);

	if (index == known)
		pprof_stream__put_one(stream, string_table, (char *)(key ?: ""));
	return index;
}

uint32_t pprof_stream__mapping(struct pprof_stream *stream, const char *path, const char *build_id)
{
	Pprof__Mapping mapping = PPROF__MAPPING__INIT;
	struct text_pair key = { path, build_id };
	size_t known = stream->mappings.count;

	mapping.id = id_table__add(&stream->mappings, &key) + 1;
	if (mapping.id > known) {
		mapping.memory_limit = MAPPING_BYTES;
		mapping.filename = pprof_stream__text(stream, path);
		mapping.build_id = pprof_stream__text(stream, build_id);
		/* Else a reader names the addresses again, by whatever file has that path now. */
		mapping.has_functions = mapping.has_filenames = true;
		mapping.has_line_numbers = mapping.has_inline_frames = true;
		pprof_stream__put_one(stream, mapping, &mapping);
	}
	return mapping.id;
}

uint32_t pprof_stream__function(struct pprof_stream *stream, const char *name, const char *file)
{
	Pprof__Function function = PPROF__FUNCTION__INIT;
	struct text_pair key = { name, file };
	size_t known = stream->functions.count;

	function.id = id_table__add(&stream->functions, &key) + 1;
	if (function.id > known) {
		function.name = pprof_stream__text(stream, name);
		function.filename = pprof_stream__text(stream, file);
		pprof_stream__put_one(stream, function, &function);
	}
	return function.id;
}

void pprof_stream__close(struct pprof_stream *stream)
{
	compress_packed(stream, Z_FINISH);
	deflateEnd(&stream->gzip);
	vec_free(&stream->packed);
	id_table__free(&stream->texts);
	id_table__free(&stream->mappings);
	id_table__free(&stream->functions);
}
