// SPDX-License-Identifier: BSD-2-Clause
#include "sample_log/reader.h"

#include "sample_log/records.h"

/* So that no sum of a file's weights overflows. */
#define MAX_WEIGHT_NS (1000 * NS_PER_SEC)

/* These give 0 and set `is_bad` if the block ends first, or the number is not below the limit. */
static uint64_t get_bits(struct log_reader *reader, unsigned int *bits)
{
	uint64_t value = 0;

	for (*bits = 0; reader->at < reader->end && *bits < 64;) {
		uint8_t byte = *reader->at++;

		value |= (uint64_t)(byte & 0x7f) << *bits;
		*bits += 7;
		if (byte < 0x80)
			return value;
	}
	reader->is_bad = true;
	return 0;
}

static uint64_t get(struct log_reader *reader, uint64_t limit)
{
	uint64_t value = get_bits(reader, &(unsigned int){ 0 });

	reader->is_bad |= value >= limit;
	return value < limit ? value : 0;
}

static uint64_t get_signed(struct log_reader *reader)
{
	unsigned int bits;
	uint64_t value = get_bits(reader, &bits);

	return bits && bits < 64 && value >> (bits - 1) ? value | UINT64_MAX << bits : value;
}

static void read_text(struct log_reader *reader)
{
	size_t size = get(reader, LOG_MAX_TEXT_BYTES + 1);
	char text[LOG_MAX_TEXT_BYTES + 1];

	reader->texts_bytes += size;
	reader->is_bad |= size > (size_t)(reader->end - reader->at) ||
			  reader->texts.count >= LOG_MAX_ENTRIES ||
			  reader->texts_bytes > LOG_MAX_TEXTS_BYTES;
	if (reader->is_bad)
		return;
	memcpy(text, reader->at, size);
	text[size] = '\0';
	reader->at += size;
	*vec_add(&reader->texts) = namer__text(reader->namer, text);
}

static void get_texts(struct log_reader *reader, const char **const *texts, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		size_t reference = get(reader, reader->texts.count + 1);

		*texts[i] = reference ? reader->texts.items[reference - 1] : NULL;
	}
}

static void read_location(struct log_reader *reader)
{
	struct location *location = vec_add(&reader->table.locations);
	const char **texts[] = LOCATION_TEXTS(location);

	get_texts(reader, texts, ARRAY_SIZE(texts));
	location->offset = get(reader, UINT64_MAX);
	location->line = get(reader, 1ULL << 32);
	location->flags = get(reader, 1ULL << 32);
	reader->is_bad |= !location->name || !location->function ||
			  !location->tier != !!(location->flags & LOCATION_MARK) ||
			  (location->line && !location->file) ||
			  reader->table.locations.count > LOG_MAX_ENTRIES;
}

static void read_thread(struct log_reader *reader)
{
	struct thread *thread = vec_add(&reader->table.threads);
	const char **texts[] = THREAD_TEXTS(thread);

	get_texts(reader, texts, ARRAY_SIZE(texts));
	thread->pid = get(reader, 1ULL << 32);
	thread->tid = get(reader, 1ULL << 32);
	reader->is_bad |= reader->table.threads.count > LOG_MAX_ENTRIES;
}

static void read_pod(struct log_reader *reader)
{
	typeof(reader->table.threads) *threads = &reader->table.threads;
	struct thread *thread =
		threads->count ? &threads->items[threads->count - 1] : &(struct thread){};
	const char **texts[] = POD_TEXTS(thread);

	get_texts(reader, texts, ARRAY_SIZE(texts));
	reader->is_bad |= !threads->count;
}

static void read_nodes(struct log_reader *reader)
{
	struct stack_table *table = &reader->table;
	uint32_t caller = get(reader, table->nodes.count + 1);
	uint16_t depth = caller ? reader->depths.items[caller - 1] : 0;
	size_t count =
		get(reader, MIN(LOG_MAX_DEPTH - depth, LOG_MAX_NODES - table->nodes.count) + 1);
	struct stack_node *nodes = vec_grow(&table->nodes, count);
	uint16_t *depths = vec_grow(&reader->depths, count);

	for (size_t i = 0; i < count; i++) {
		nodes[i] = (struct stack_node){ caller, get(reader, table->locations.count) };
		depths[i] = ++depth;
		caller = nodes + i + 1 - table->nodes.items;
	}
}

static void read_sample(struct log_reader *reader, struct log_sample *sample, bool has_stack)
{
	const struct time_span *span = &reader->blocks.header.bounds;
	const struct stack_table *table = &reader->table;

	reader->last_time += get_signed(reader);
	sample->time_ns = reader->last_time * LOG_TIME_UNIT_NS;
	sample->thread = get(reader, table->threads.count);
	sample->stack = has_stack ? get(reader, table->nodes.count + 1) : table->nodes.count;
	reader->is_bad |= sample->stack == EMPTY_STACK || sample->time_ns < span->first_ns ||
			  sample->time_ns > MIN(span->last_ns, INT64_MAX) || !sample->weight_ns ||
			  sample->weight_ns > MAX_WEIGHT_NS ||
			  ++reader->nr_samples > LOG_MAX_SAMPLES;
}

/* True if it was a sample. */
static bool read_record(struct log_reader *reader, struct log_sample *sample)
{
	uint64_t type = get(reader, UINT64_MAX);

	switch (type) {
	case LOG_SAMPLE:
	case LOG_NEW_SAMPLE:
		read_sample(reader, sample, type == LOG_SAMPLE);
		return true;
	case LOG_NODES:
		read_nodes(reader);
		break;
	case LOG_WEIGHT:
		sample->weight_ns = reader->blocks.header.period_ns * get(reader, 1ULL << 32);
		break;
	case LOG_TEXT:
		read_text(reader);
		break;
	case LOG_LOCATION:
		read_location(reader);
		break;
	case LOG_THREAD:
		read_thread(reader);
		break;
	case LOG_POD:
		read_pod(reader);
		break;
	case LOG_DROPPED:
		sample->dropped += get(reader, 1ULL << 32);
		break;
	default:
		reader->is_bad = true;
	}
	return false;
}

int log_reader__next(struct log_reader *reader, struct log_sample *sample)
{
	*sample = (struct log_sample){ .weight_ns = reader->blocks.header.period_ns };
	while (!reader->is_bad) {
		int result;

		if (reader->at < reader->end) {
			if (read_record(reader, sample) && !reader->is_bad)
				return 1;
			continue;
		}
		result = block_reader__next(&reader->blocks);
		if (result <= 0)
			return result;
		reader->at = reader->blocks.content.items;
		reader->end = reader->at + reader->blocks.content.count;
	}
	return -EBADMSG;
}

void log_reader__free(struct log_reader *reader)
{
	block_reader__free(&reader->blocks);
	stack_table__free(&reader->table);
	vec_free(&reader->depths);
	vec_free(&reader->texts);
}
