// SPDX-License-Identifier: BSD-2-Clause
/*
 * replay SAMPLE_FILE DIR CORES SECONDS: writes the recording of that many busy cores at 19 Hz. It
 * takes the file's samples in turn, and again from the start, through the recorder's own writer.
 */
#include "base/files.h"
#include "sample_log/reader.h"
#include "sample_log/writer.h"

#define START_NS (1798290000 * NS_PER_SEC)
#define PERIOD_NS (NS_PER_SEC / 19)
#define FLUSH_NS (500 * NS_PER_MS)

static void restore(struct stack *stack, const struct stack_table *table, uint32_t id)
{
	stack->frames.count = 0;
	stack->end = STACK_COMPLETE;
	for (; id != EMPTY_STACK; id = stack_table__node(table, id)->caller) {
		const struct location *location = stack_table__leaf(table, id);

		if (location->flags & LOCATION_MARK) {
			stack->end = STACK_COPY_CUT;
			continue;
		}
		*vec_add(&stack->frames) = (struct frame){
			.is_inlined = location->flags & LOCATION_INLINED,
			.view = location->flags & ~LOCATION_INLINED,
			.line = location->line,
			.name = location->name,
			.function = location->function,
			.tier = location->tier,
			.file = location->file,
			.runtime = location->runtime,
			.binary = location->binary,
			.build_id = location->build_id,
			.offset = location->offset,
		};
	}
}

int main(int argc, char **argv)
{
	__cleanup_fclose FILE *file = argc == 5 ? fopen(argv[1], "re") : NULL;
	__cleanup(stack__free) struct stack stack = {};
	__cleanup_vec VEC(struct log_sample) samples = {};
	struct log_reader reader = { .namer = &(struct namer){} };
	struct log_sample sample;
	struct store store;
	struct log_writer writer = { &store, PERIOD_NS };
	uint64_t cores, count, flushed_ns = START_NS;

	if (!file || block_reader__open(&reader.blocks, file))
		return EXIT_FAILURE;
	while (log_reader__next(&reader, &sample) > 0)
		*vec_add(&samples) = sample;
	if (!samples.count || store__open(&store, &(struct record_options){ .path = argv[2] }))
		return EXIT_FAILURE;
	cores = strtoull(argv[3], NULL, 10);
	count = cores * strtoull(argv[4], NULL, 10) * 19;
	for (uint64_t i = 0; i < count; i++) {
		uint64_t time_ns = START_NS + i * PERIOD_NS / cores;

		sample = samples.items[i % samples.count];
		restore(&stack, &reader.table, sample.stack);
		log_writer__add(&writer, &reader.table.threads.items[sample.thread], &stack,
				time_ns, 1);
		if (time_ns - flushed_ns >= FLUSH_NS) {
			flushed_ns = time_ns;
			log_writer__flush(&writer);
		}
	}
	log_writer__close(&writer);
	return store.error ? EXIT_FAILURE : EXIT_SUCCESS;
}
