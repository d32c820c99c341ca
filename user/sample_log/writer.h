/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Appends samples to a recording, in files that each stand alone. Its errors are the store's. It
 * knows texts by their pointers, so the pools of those must last until the file is closed.
 */
#ifndef JITSNOOP_SAMPLE_LOG_WRITER_H
#define JITSNOOP_SAMPLE_LOG_WRITER_H

#include "formats/block_file.h"
#include "recording/store.h"
#include "stacks/stack_table.h"

struct log_file {
	struct segment *segment; /* NULL if no file is open */
	int fd;
	uint64_t size;
	struct time_span bounds, samples;
	uint64_t nr_samples;
	uint64_t last_time; /* in LOG_TIME_UNIT_NS */
	struct stack_table table;
	ID_TABLE(const char *) texts;
	size_t texts_bytes;
	ZSTD_CCtx *stream;
	bytes_t records; /* for the next block */
};

/* Only the first two need to be set. */
struct log_writer {
	struct store *store;
	uint64_t period_ns;
	struct log_file file;
};

/* The time is the wall clock's, and the weight is in periods. */
void log_writer__add(struct log_writer *writer, const struct thread *thread,
		     const struct stack *stack, uint64_t time_ns, uint64_t weight);
/* For a file that is open. */
void log_writer__add_dropped(struct log_writer *writer, uint64_t count);
/* Makes what has been added readable, and safe from a kill. */
void log_writer__flush(struct log_writer *writer);
/* Ends the file. A further sample begins a new one. */
void log_writer__close(struct log_writer *writer);

#endif
