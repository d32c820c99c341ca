/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The frame of a sample file: a header, one zstd stream in checksummed blocks, and an end. A block
 * can be read as soon as it is written, given those before it. docs/formats.md has the layout.
 */
#ifndef JITSNOOP_BLOCK_FILE_H
#define JITSNOOP_BLOCK_FILE_H

#include <zstd.h>

#include "base/util.h"

#define BLOCK_FILE_VERSION 1
/* Of a block's content, and of its compressed form. */
#define MAX_BLOCK_BYTES (32U << 20)

/* By the wall clock, with both ends included. */
struct time_span {
	uint64_t first_ns, last_ns;
};

struct block_file_header {
	char magic[8];
	uint32_t version;
	uint32_t checksum; /* of what follows */
	uint64_t period_ns; /* of the sampling */
	struct time_span bounds; /* no sample lies outside them */
};

/* Each of these three adds the bytes to append to the file. */
void block_file__put_header(bytes_t *out, uint64_t period_ns, struct time_span bounds);
/* A stream that is NULL is begun. */
void block_file__put_block(bytes_t *out, ZSTD_CCtx **stream, const bytes_t *content);
void block_file__put_end(bytes_t *out, struct time_span samples);

struct block_reader {
	FILE *file;
	struct block_file_header header;
	bool is_finished; /* it has an end */
	struct time_span span; /* of its samples if so, and else the header's bounds */
	ZSTD_DCtx *stream;
	bytes_t packed, content;
};

/*
 * These two give -ENODATA where the file is cut, and -EBADMSG where it is damaged. This one also
 * gives -EPROTONOSUPPORT for a later version.
 */
int block_reader__open(struct block_reader *reader, FILE *file);
/* 1 with the next block in `content`, or 0 at the end. */
int block_reader__next(struct block_reader *reader);
void block_reader__free(struct block_reader *reader);

#endif
