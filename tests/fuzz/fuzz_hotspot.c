// SPDX-License-Identifier: BSD-2-Clause
/* The input is a JVM's whole memory. This file stands in for the observer. */
#include <assert.h>

#include "runtimes/hotspot/heap.h"
#include "runtimes/hotspot/walk.h"

/* As in seeds_hotspot.py: the memory lies here, and starts with these variables. */
#define BASE 0x10000
static const char *const variables[] = {
	"gHotSpotVMStructs",
	"gHotSpotVMStructEntryArrayStride",
	"gHotSpotVMStructEntryTypeNameOffset",
	"gHotSpotVMStructEntryFieldNameOffset",
	"gHotSpotVMStructEntryTypeStringOffset",
	"gHotSpotVMStructEntryIsStaticOffset",
	"gHotSpotVMStructEntryOffsetOffset",
	"gHotSpotVMStructEntryAddressOffset",
	"gHotSpotVMTypes",
	"gHotSpotVMTypeEntryArrayStride",
	"gHotSpotVMTypeEntryTypeNameOffset",
	"gHotSpotVMTypeEntrySizeOffset",
	"_ZN12StubCodeDesc5_listE",
};

/* Like the observer's limit on a walk's time. */
#define MAX_READS 2000

static const uint8_t *memory;
static size_t memory_size, nr_reads;

uint64_t jit_module_address(const struct jit_module *module, const char *pattern)
{
	for (size_t i = 0; i < ARRAY_SIZE(variables); i++) {
		if (!strcmp(variables[i], pattern))
			return BASE + i * sizeof(uint64_t);
	}
	abort();
}

int jit_read(struct jit *jit, uint64_t address, void *buffer, size_t size)
{
	uint64_t offset = address - BASE, mapped = roundup(memory_size, PAGE_BYTES);

	if (++nr_reads > MAX_READS)
		return -ETIME;
	if (offset >= mapped || size > mapped - offset)
		return -EFAULT;
	memset(buffer, 0, size);
	if (offset < memory_size)
		memcpy(buffer, memory + offset, MIN(size, memory_size - offset));
	return 0;
}

const char *jit_lookup(struct jit *jit, uint64_t address, struct jit_symbol *range)
{
	return NULL;
}

int jit_load(struct jit *jit, const struct jit_code *code)
{
	assert(strlen(code->name) && code->size && code->size <= JIT_MAX_CODE_BYTES);
	assert(!code->cfi == !code->cfi_size);
	for (size_t i = 0; i < code->nr_lines; i++) {
		assert(code->lines[i].offset < code->size && strlen(code->lines[i].file));
		assert(!i || code->lines[i].offset > code->lines[i - 1].offset);
	}
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	__cleanup_vec walked_methods_t known = {};
	__cleanup_reader struct reader reader = {};
	struct code_cache cache;
	struct layout layout;
	const char *lack;
	struct blob blob;

	memory = data;
	memory_size = size;
	nr_reads = 0;
	if (layout__read(&layout, NULL, NULL, &lack))
		return 0;
	walk__code_cache(NULL, &layout, &known);
	walk__stubs(NULL, &layout);
	if (!code_cache__read(&cache, &layout, &reader))
		heap__find_blob(cache.heaps, &layout, NULL, cache.heaps->end - 1, &blob);
	return 0;
}
