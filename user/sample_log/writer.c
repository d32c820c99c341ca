// SPDX-License-Identifier: BSD-2-Clause
#include "sample_log/writer.h"

#include "base/files.h"
#include "formats/leb128.h"
#include "sample_log/records.h"

/* A reader takes a file from its start, so these bound the time to the first sample it wants. */
#define FILE_NS (3600 * NS_PER_SEC)
#define FULL_SAMPLES (1U << 20)
/* These bound the memory. */
#define FULL_NODES (512U << 10)
#define FULL_ENTRIES (64U << 10)
#define FULL_TEXTS_BYTES (8U << 20)
#define FULL_BLOCK_BYTES (1U << 20)
/* Samples are not quite in order of time. */
#define EARLIER_NS (10 * NS_PER_SEC)

static void put(struct log_file *file, uint64_t value)
{
	bytes__put_uleb128(&file->records, value);
}

static void append(struct log_writer *writer, bytes_t *bytes)
{
	struct log_file *file = &writer->file;

	if (file->fd >= 0 && !read_shared(writer->store->error) &&
	    !store__check(writer->store,
			  file__append(file->fd, bytes->items, bytes->count, file->size))) {
		file->size += bytes->count;
		add_shared(file->segment->bytes, bytes->count);
	}
	vec_free(bytes);
}

static void open_file(struct log_writer *writer, uint64_t time_ns)
{
	struct log_file *file = &writer->file;
	bytes_t header = {};

	*file = (struct log_file){
		.segment = store__current(writer->store),
		.bounds = { time_ns - MIN(time_ns, EARLIER_NS), time_ns + FILE_NS },
		.samples = { time_ns, time_ns },
	};
	file->fd = store__create_samples(writer->store, file->segment);
	block_file__put_header(&header, writer->period_ns, file->bounds);
	append(writer, &header);
}

static void write_block(struct log_writer *writer)
{
	struct log_file *file = &writer->file;
	bytes_t block = {};

	if (!file->records.count)
		return;
	block_file__put_block(&block, &file->stream, &file->records);
	file->records.count = 0;
	append(writer, &block);
}

void log_writer__close(struct log_writer *writer)
{
	struct log_file *file = &writer->file;
	bytes_t end = {};

	if (!file->segment)
		return;
	write_block(writer);
	block_file__put_end(&end, file->samples);
	append(writer, &end);
	close_pointer(&file->fd);
	segment__put(file->segment);
	stack_table__free(&file->table);
	id_table__free(&file->texts);
	ZSTD_freeCCtx(file->stream);
	vec_free(&file->records);
	*file = (struct log_file){};
}

void log_writer__flush(struct log_writer *writer)
{
	if (writer->file.segment == read_shared(writer->store->current))
		write_block(writer);
	else
		log_writer__close(writer);
}

/* Gives what refers to it, after its record if it is new. */
static uint32_t add_text(struct log_file *file, const char *text)
{
	size_t known = file->texts.count, size;
	uint32_t id;

	if (!text)
		return 0;
	id = id_table__add(&file->texts, &text);
	if (id == known) {
		size = strnlen(text, LOG_MAX_TEXT_BYTES);
		put(file, LOG_TEXT);
		put(file, size);
		bytes__append(&file->records, text, size);
		file->texts_bytes += size;
	}
	return id + 1;
}

static void begin_record(struct log_file *file, enum log_record type,
			 const char *const *const *texts, size_t count)
{
	for (size_t i = 0; i < count; i++)
		add_text(file, *texts[i]);
	put(file, type);
	for (size_t i = 0; i < count; i++)
		put(file, add_text(file, *texts[i]));
}

static void put_location(struct log_file *file, const struct location *location)
{
	const char *const *texts[] = LOCATION_TEXTS(location);

	begin_record(file, LOG_LOCATION, texts, ARRAY_SIZE(texts));
	put(file, location->offset);
	put(file, location->line);
	put(file, location->flags);
}

static uint32_t add_thread(struct log_file *file, const struct thread *thread)
{
	const char *const *texts[] = THREAD_TEXTS(thread);
	const char *const *pod[] = POD_TEXTS(thread);
	size_t known = file->table.threads.count;
	uint32_t id = id_table__add(&file->table.threads, thread);

	if (id == known) {
		begin_record(file, LOG_THREAD, texts, ARRAY_SIZE(texts));
		put(file, thread->pid);
		put(file, thread->tid);
		if (thread->pod)
			begin_record(file, LOG_POD, pod, ARRAY_SIZE(pod));
	}
	return id;
}

/* The nodes that a stack adds are a chain. */
static uint32_t add_stack(struct log_file *file, const struct stack *stack)
{
	struct stack_table *table = &file->table;
	size_t locations = table->locations.count, nodes = table->nodes.count;
	uint32_t id = stack_table__add(table, stack, true);

	while (locations < table->locations.count)
		put_location(file, &table->locations.items[locations++]);
	if (nodes < table->nodes.count) {
		put(file, LOG_NODES);
		put(file, table->nodes.items[nodes].caller);
		put(file, table->nodes.count - nodes);
	}
	while (nodes < table->nodes.count)
		put(file, table->nodes.items[nodes++].location);
	return id;
}

static bool has_room(const struct log_file *file, uint64_t time_ns)
{
	const struct stack_table *table = &file->table;

	return time_ns >= file->bounds.first_ns && time_ns <= file->bounds.last_ns &&
	       file->nr_samples < FULL_SAMPLES && table->nodes.count < FULL_NODES &&
	       MAX(table->locations.count, table->threads.count) < FULL_ENTRIES &&
	       file->texts_bytes < FULL_TEXTS_BYTES;
}

void log_writer__add(struct log_writer *writer, const struct thread *thread,
		     const struct stack *stack, uint64_t time_ns, uint64_t weight)
{
	uint64_t time = time_ns / LOG_TIME_UNIT_NS;
	struct log_file *file = &writer->file;
	uint32_t thread_id, stack_id;
	bool is_newest;

	time_ns = time * LOG_TIME_UNIT_NS;
	if (!has_room(file, time_ns))
		log_writer__close(writer);
	if (!file->segment)
		open_file(writer, time_ns);
	thread_id = add_thread(file, thread);
	stack_id = add_stack(file, stack);
	is_newest = stack_id == file->table.nodes.count;
	if (weight != 1) {
		put(file, LOG_WEIGHT);
		put(file, weight);
	}
	put(file, is_newest ? LOG_NEW_SAMPLE : LOG_SAMPLE);
	bytes__put_sleb128(&file->records, (int64_t)(time - take(file->last_time, time)));
	put(file, thread_id);
	if (!is_newest)
		put(file, stack_id);
	file->nr_samples++;
	file->samples.first_ns = MIN(file->samples.first_ns, time_ns);
	file->samples.last_ns = MAX(file->samples.last_ns, time_ns);
	if (file->records.count > FULL_BLOCK_BYTES)
		write_block(writer);
}

void log_writer__add_dropped(struct log_writer *writer, uint64_t count)
{
	put(&writer->file, LOG_DROPPED);
	put(&writer->file, count);
}
