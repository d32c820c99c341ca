// SPDX-License-Identifier: BSD-2-Clause
#include "observer/late_reads.h"

#include <sys/mman.h>

/* Each of these reads up to `size` bytes, as far as they are constant, and returns how many. */

/* The file serves even if the process has ended. */
static size_t read_from_module(const struct jit_module *module, uint64_t address, char *buffer,
			       size_t size)
{
	struct jit_symbol rodata;

	address -= module->bias;
	if (jit_binary_section(module->binary, ".rodata", &rodata) ||
	    address - rodata.address >= rodata.size)
		return 0;
	size = MIN(size, rodata.size - (address - rodata.address));
	return jit_binary_read(module->binary, address, buffer, size) ? 0 : size;
}

/* Narrows the range to what a read-only, private mapping of a file holds of it. */
static int clip_to_constants(void *context, const struct jit_mapping *mapping)
{
	struct jit_symbol *range = context;

	if (mapping->end <= range->address)
		return 0;
	if (mapping->start > range->address || !mapping->inode || mapping->shared ||
	    mapping->prot & PROT_WRITE)
		return -EFAULT;
	range->size = MIN(range->size, mapping->end - range->address);
	return 1;
}

static size_t read_from_target(const struct target *target, uint64_t address, char *buffer,
			       size_t size)
{
	struct jit_symbol range = { address, size };

	if (target__each_mapping(target, clip_to_constants, &range) != 1)
		return 0;
	return target__read(target, address, buffer, range.size) ? 0 : range.size;
}

/* The size that the blob should have had, or 0. A hit does not carry a length that was loaded. */
static size_t wanted_size(const struct jit_hit *hit, const struct jit_field *field)
{
	const struct jit_operand *length = &field->length;
	uint64_t size;

	if (field->kind == JIT_FIELD_STRING)
		return JIT_MAX_STRING_BYTES;
	if (field->kind != JIT_FIELD_BUFFER || length->loads || length->base > JIT_ARG6)
		return 0;
	size = length->base ? hit->args[length->base - JIT_ARG1] : (uint64_t)length->offsets[0];
	if (length->width && length->width < sizeof(size))
		size &= (1ULL << 8 * length->width) - 1;
	return size <= JIT_MAX_NAME_BYTES ? size : 0;
}

static char *repair(struct process *process, struct jit_hit *hit, size_t n)
{
	const struct jit_field *field = &hit->probe->capture.fields[n];
	size_t wanted = wanted_size(hit, field), size;
	uint64_t address = hit->values[n];
	__cleanup_free char *data = NULL;

	if (!wanted || !address)
		return NULL;
	data = xrealloc(NULL, wanted);
	size = read_from_module(hit->module, address, data, wanted);
	if (!size)
		size = read_from_target(process__target(process), address, data, wanted);
	if (field->kind == JIT_FIELD_STRING)
		wanted = MIN(strnlen(data, size) + 1, wanted);
	if (size < wanted)
		return NULL;
	if (field->kind == JIT_FIELD_STRING)
		data[wanted - 1] = '\0';
	hit->blobs[n] = (struct jit_blob){ address, wanted, data };
	hit->failed &= ~(1U << n);
	return take(data, NULL);
}

void late_reads__repair(struct process *process, struct jit_hit *hit, strings_t *copies)
{
	for (size_t n = 0; n < JIT_MAX_FIELDS && !hit->probe->object; n++) {
		if (hit->failed & (1U << n))
			*vec_add(copies) = repair(process, hit, n);
	}
}
