// SPDX-License-Identifier: BSD-2-Clause
#include "formats/block_file.h"

#include <zlib.h>

#define MAGIC "JSSAMPLE"
#define END_MARK UINT32_MAX
#define WINDOW_BITS 21
#define COMPRESSION_LEVEL 6

struct block_head {
	uint32_t size; /* of the bytes that follow */
	uint32_t checksum; /* of the same */
};

struct file_end {
	struct block_head head; /* its size is END_MARK */
	struct time_span samples;
};

static uint32_t checksum_of(const void *data, size_t size)
{
	return crc32_z(0, data, size);
}

static uint32_t header_checksum(const struct block_file_header *header)
{
	return checksum_of(&header->period_ns,
			   sizeof(*header) - offsetof(struct block_file_header, period_ns));
}

void block_file__put_header(bytes_t *out, uint64_t period_ns, struct time_span bounds)
{
	struct block_file_header header = { .version = BLOCK_FILE_VERSION,
					    .period_ns = period_ns,
					    .bounds = bounds };

	memcpy(header.magic, MAGIC, sizeof(header.magic));
	header.checksum = header_checksum(&header);
	bytes__append(out, &header, sizeof(header));
}

void block_file__put_block(bytes_t *out, ZSTD_CCtx **stream, const bytes_t *content)
{
	size_t at = bytes__append(out, NULL, sizeof(struct block_head));
	size_t room = ZSTD_compressBound(content->count);
	ZSTD_outBuffer packed = { vec_grow(out, room), room };
	ZSTD_inBuffer plain = { content->items, content->count };

	if (!*stream) {
		*stream = ZSTD_createCCtx();
		ZSTD_CCtx_setParameter(*stream, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
		ZSTD_CCtx_setParameter(*stream, ZSTD_c_windowLog, WINDOW_BITS);
	}
	/* With that much room, only a lack of memory can leave anything unwritten. */
	if (ZSTD_compressStream2(*stream, &packed, &plain, ZSTD_e_flush))
		abort();
	out->count -= room - packed.pos;
	memcpy(out->items + at,
	       &(struct block_head){ packed.pos, checksum_of(packed.dst, packed.pos) },
	       sizeof(struct block_head));
}

void block_file__put_end(bytes_t *out, struct time_span samples)
{
	struct file_end end = { { END_MARK, checksum_of(&samples, sizeof(samples)) }, samples };

	bytes__append(out, &end, sizeof(end));
}

static int read_exactly(struct block_reader *reader, void *buffer, size_t size)
{
	if (fread(buffer, 1, size, reader->file) == size)
		return 0;
	return ferror(reader->file) ? -errno : -ENODATA;
}

static void look_at_end(struct block_reader *reader)
{
	struct file_end end;

	reader->is_finished = !fseeko(reader->file, -(off_t)sizeof(end), SEEK_END) &&
			      !read_exactly(reader, &end, sizeof(end)) &&
			      end.head.size == END_MARK &&
			      end.head.checksum == checksum_of(&end.samples, sizeof(end.samples));
	reader->span = reader->is_finished ? end.samples : reader->header.bounds;
}

int block_reader__open(struct block_reader *reader, FILE *file)
{
	struct block_file_header *header = &reader->header;
	int err;

	*reader = (struct block_reader){ file };
	err = read_exactly(reader, header, sizeof(*header));
	if (err)
		return err;
	if (memcmp(header->magic, MAGIC, sizeof(header->magic)) != 0)
		return -EBADMSG;
	if (header->version != BLOCK_FILE_VERSION)
		return -EPROTONOSUPPORT;
	if (header->checksum != header_checksum(header))
		return -EBADMSG;
	look_at_end(reader);
	return fseeko(file, sizeof(*header), SEEK_SET) ? -errno : 0;
}

static int unpack(struct block_reader *reader)
{
	ZSTD_inBuffer packed = { reader->packed.items, reader->packed.count };
	bytes_t *content = &reader->content;
	ZSTD_outBuffer plain;

	if (!reader->stream) {
		reader->stream = ZSTD_createDCtx();
		ZSTD_DCtx_setParameter(reader->stream, ZSTD_d_windowLogMax, WINDOW_BITS);
	}
	content->count = 0;
	do {
		size_t room = content->count + 4 * packed.size;

		plain = (ZSTD_outBuffer){ vec_grow(content, room), room };
		if (ZSTD_isError(ZSTD_decompressStream(reader->stream, &plain, &packed)))
			return -EBADMSG;
		content->count -= room - plain.pos;
		if (content->count > MAX_BLOCK_BYTES)
			return -EBADMSG;
	} while (packed.pos < packed.size || plain.pos == plain.size);
	return 1;
}

int block_reader__next(struct block_reader *reader)
{
	struct block_head head;
	int err = read_exactly(reader, &head, sizeof(head));

	if (err)
		return err;
	if (head.size == END_MARK)
		return reader->is_finished ? 0 : -ENODATA;
	if (!head.size || head.size > MAX_BLOCK_BYTES)
		return -EBADMSG;
	reader->packed.count = 0;
	err = read_exactly(reader, vec_grow(&reader->packed, head.size), head.size);
	if (err)
		return err == -ENODATA && reader->is_finished ? -EBADMSG : err;
	return head.checksum == checksum_of(reader->packed.items, head.size) ? unpack(reader)
									     : -EBADMSG;
}

void block_reader__free(struct block_reader *reader)
{
	ZSTD_freeDCtx(reader->stream);
	vec_free(&reader->packed);
	vec_free(&reader->content);
}
