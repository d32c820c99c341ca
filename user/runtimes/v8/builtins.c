// SPDX-License-Identifier: BSD-2-Clause
/*
 * V8 wants its builtins near each isolate's code. If it cannot map them there from its file, as
 * once its text is on large pages, it copies them into anonymous memory.
 */
#include <sys/mman.h>

#include "runtimes/v8/v8.h"

#define BLOB "v8_Default_embedded_blob_code_"
#define MAX_BUILTINS 16384
#define COMPARED_BYTES 1024

static int note_builtin(void *context, const char *name, const struct jit_symbol *symbol)
{
	struct v8_builtins *builtins = context;
	uint64_t offset = symbol->address - builtins->blob.address;

	if (offset < builtins->blob.size && symbol->size <= builtins->blob.size - offset)
		*vec_add(&builtins->all) =
			(struct v8_builtin){ offset, symbol->size, xstrdup(name) };
	return builtins->all.count == MAX_BUILTINS;
}

void v8_builtins__find(struct v8_builtins *builtins, struct jit_binary *binary)
{
	struct jit_symbol size_symbol;
	uint32_t size;

	if (!jit_binary_symbol(binary, BLOB, &builtins->blob) &&
	    !jit_binary_symbol(binary, BLOB "size_", &size_symbol) &&
	    !jit_binary_read(binary, size_symbol.address, &size, sizeof(size)))
		builtins->blob.size = size;
}

static bool is_copy(struct v8 *v8, const struct jit_mapping *mapping)
{
	const struct jit_symbol *blob = &v8->builtins.blob;
	uint8_t theirs[COMPARED_BYTES], ours[COMPARED_BYTES];

	return !(mapping->prot & PROT_WRITE) &&
	       mapping->end - mapping->start == roundup(blob->size, page_bytes()) &&
	       !jit_read(v8->jit, mapping->start, theirs, sizeof(theirs)) &&
	       !jit_binary_read(v8->binary, blob->address, ours, sizeof(ours)) &&
	       !memcmp(theirs, ours, sizeof(ours));
}

bool v8__report_builtins(struct v8 *v8, const struct jit_mapping *mapping)
{
	if (!is_copy(v8, mapping))
		return false;
	if (!v8->builtins.all.count)
		jit_binary_each_symbol(v8->binary, V8_BUILTIN_PREFIX, note_builtin, &v8->builtins);
	vec_for_each(builtin, &v8->builtins.all) {
		bool interprets = !strcmp(builtin->name, V8_INTERPRETER);

		jit_load(v8->jit,
			 &(struct jit_code){ mapping->start + builtin->offset, builtin->size,
					     builtin->name,
					     interprets ? JIT_TIER_INTERPRETER : JIT_TIER_STUB });
	}
	return true;
}

void v8_builtins__free(struct v8_builtins *builtins)
{
	vec_for_each(builtin, &builtins->all)
		free(builtin->name);
	vec_free(&builtins->all);
}
