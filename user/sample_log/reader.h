/* SPDX-License-Identifier: BSD-2-Clause */
/* Reads the records of one sample file, whatever is in it. */
#ifndef JITSNOOP_SAMPLE_LOG_READER_H
#define JITSNOOP_SAMPLE_LOG_READER_H

#include "formats/block_file.h"
#include "stacks/namer.h"
#include "stacks/stack_table.h"

struct log_sample {
	uint64_t time_ns;
	uint64_t weight_ns;
	uint32_t thread, stack; /* both are in the reader's table, and the stack is not empty */
	uint64_t dropped; /* samples that were lost since the one before */
};

/* The owner opens `blocks`, sets `namer`, and leaves the rest zeros. */
struct log_reader {
	struct block_reader blocks;
	struct namer *namer; /* it cleans and keeps the texts */

	struct stack_table table; /* only its arrays are set */
	VEC(uint16_t) depths; /* by node */
	VEC(const char *) texts;
	size_t texts_bytes;
	uint64_t nr_samples;
	uint64_t last_time;
	const uint8_t *at, *end; /* what is left of the block */
	bool is_bad;
};

/* 1 with the next sample, 0 at the end, or an error of block_reader__next(). All set `dropped`. */
int log_reader__next(struct log_reader *reader, struct log_sample *sample);
void log_reader__free(struct log_reader *reader);

#endif
