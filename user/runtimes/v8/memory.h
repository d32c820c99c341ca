/* SPDX-License-Identifier: BSD-2-Clause */
/* User space's way into V8's heap: v8_load(), and its pages. */
#ifndef JITSNOOP_V8_MEMORY_H
#define JITSNOOP_V8_MEMORY_H

#include "base/util.h"
#include "jitsnoop/plugin.h"
#include "v8_heap.h"

/* V8's pages have this alignment, and all but those of large objects have this size. */
#define V8_PAGE_BYTES (256ULL << 10)

enum v8_reading {
	V8_READ_AFRESH,
	V8_KEEP_PAGES, /* so what is read may be old */
};

struct v8_heap v8_heap__open(struct jit *jit, const struct v8_layout *layout,
			     enum v8_reading reading);
void v8_heap__close(struct v8_heap *heap);
int v8_heap__read(struct v8_heap *heap, uint64_t address, void *buffer, size_t size);
/* Appends what a ByteArray or a BytecodeArray holds. False for anything else. */
bool v8_heap__read_bytes(struct v8_heap *heap, uint64_t array, bytes_t *bytes);
/* True once reading on is useless: the target has gone, or the walk has been ended. */
bool v8_heap__is_lost(const struct v8_heap *heap);
/* Returns other than 0 to stop. */
typedef int (*v8_run_fn)(void *context, uint64_t address, const uint8_t *bytes, size_t size);
/* Calls `fn` with each stretch of the range that the target has ever touched. */
int v8_heap__each_run(struct v8_heap *heap, uint64_t start, uint64_t end, v8_run_fn fn,
		      void *context);
/* The address of the Heap, one to each isolate, that the page with this address belongs to. */
uint64_t v8_heap__owner(struct v8_heap *heap, uint64_t address);

#define __cleanup_heap __cleanup(v8_heap__close)

#endif
