// SPDX-License-Identifier: BSD-2-Clause
#include "runtimes/v8/memory.h"

#include "runtimes/reader.h"

#define MAX_ARRAY_BYTES (4U << 20)
#define PAGES_PER_RUN (V8_PAGE_BYTES / PAGE_BYTES)
#define PAGES_PER_QUERY (64 * PAGES_PER_RUN)

struct v8_memory {
	struct reader reader;
	enum v8_reading reading;
};

struct v8_heap v8_heap__open(struct jit *jit, const struct v8_layout *layout,
			     enum v8_reading reading)
{
	struct v8_memory *memory = xcalloc(1, sizeof(*memory));

	memory->reader.jit = jit;
	memory->reading = reading;
	return (struct v8_heap){ .layout = layout, .memory = memory };
}

void v8_heap__close(struct v8_heap *heap)
{
	reader__free(&heap->memory->reader);
	free(heap->memory);
}

bool v8_heap__is_lost(const struct v8_heap *heap)
{
	return heap->memory->reader.lost;
}

int v8_heap__read(struct v8_heap *heap, uint64_t address, void *buffer, size_t size)
{
	if (heap->memory->reading == V8_READ_AFRESH)
		return reader__read_afresh(&heap->memory->reader, address, buffer, size);
	return reader__read(&heap->memory->reader, address, buffer, size);
}

__u64 v8_load(struct v8_heap *heap, __u64 address, __u32 size)
{
	uint64_t value = 0;

	if (!v8_heap__read(heap, address, &value, size))
		return value;
	heap->failed = true;
	return 0;
}

bool v8_heap__read_bytes(struct v8_heap *heap, uint64_t array, bytes_t *bytes)
{
	const struct v8_layout *layout = heap->layout;
	uint32_t type = v8_type(heap, array), size;
	uint64_t data = type == layout->bytecode_type ? layout->bytecode_data : V8_ARRAY_SLOTS;

	if (type != layout->bytecode_type && type != layout->bytes_type &&
	    type != layout->trusted_bytes_type)
		return false;
	size = type == layout->bytecode_type ? v8_smi(heap, array, V8_ARRAY_LENGTH)
					     : v8_array_length(heap, array);
	return size <= MAX_ARRAY_BYTES &&
	       !v8_heap__read(heap, array - 1 + data, vec_grow(bytes, size), size);
}

int v8_heap__each_run(struct v8_heap *heap, uint64_t start, uint64_t end, v8_run_fn fn,
		      void *context)
{
	__cleanup_free uint8_t *bytes = xrealloc(NULL, V8_PAGE_BYTES);
	struct reader *reader = &heap->memory->reader;
	bool in_use[PAGES_PER_QUERY];
	int result = 0;

	for (; !result && start < end; start += PAGES_PER_QUERY * PAGE_BYTES) {
		size_t count = MIN((end - start) / PAGE_BYTES, PAGES_PER_QUERY), run;

		result = jit_pages_in_use(reader->jit, start, count, in_use);
		for (size_t i = 0; !result && i < count; i += run ?: 1) {
			uint64_t address = start + i * PAGE_BYTES;

			for (run = 0; run < PAGES_PER_RUN && i + run < count && in_use[i + run];)
				run++;
			if (run && !reader__read_afresh(reader, address, bytes, run * PAGE_BYTES))
				result = fn(context, address, bytes, run * PAGE_BYTES);
		}
	}
	return result;
}

uint64_t v8_heap__owner(struct v8_heap *heap, uint64_t address)
{
	uint64_t header = address & ~(V8_PAGE_BYTES - 1);

	if (heap->layout->page_metadata)
		header = v8_load(heap, header + heap->layout->page_metadata, 8);
	return header ? v8_load(heap, header + heap->layout->page_heap, 8) : 0;
}
