// SPDX-License-Identifier: BSD-2-Clause
/*
 * Pages of stubs outside the code heaps. Most calls pass through one, and every store of a
 * reference through the write barrier. The runtime lists few of them, but a page holds one kind
 * only, which its first instructions give away.
 */
#include <sys/mman.h>

#include "runtimes/dotnet/clr.h"

#define DOUBLE_MAPPED "/memfd:doublemapper"
#define MAX_STUB_MAPPING_BYTES (16U << 20)
#define ANY (-1)

static const struct kind {
	const char *name;
	size_t length;
	short bytes[10];
} kinds[] = {
	/* jmp *target(%rip); mov method(%rip), %r10 */
	{ "stub<FixupPrecode>", 9, { 0xff, 0x25, ANY, ANY, 0, 0, 0x4c, 0x8b, 0x15 } },
	/* mov method(%rip), %r10; jmp *target(%rip) */
	{ "stub<StubPrecode>", 9, { 0x4c, 0x8b, 0x15, ANY, ANY, 0, 0, 0xff, 0x25 } },
	/* mov cell(%rip), %rax; decw (%rax) */
	{ "stub<CallCounting>", 10, { 0x48, 0x8b, 0x05, ANY, ANY, 0, 0, 0x66, 0xff, 0x08 } },
};

static bool matches(const struct kind *kind, const uint8_t *bytes)
{
	for (size_t i = 0; i < kind->length; i++) {
		if (kind->bytes[i] != ANY && kind->bytes[i] != bytes[i])
			return false;
	}
	return true;
}

static const char *name_of(const struct jit_mapping *mapping, const uint8_t *bytes)
{
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (matches(&kinds[i], bytes))
			return kinds[i].name;
	}
	/* Without double mapping, the memory could be another JIT's. */
	if (!starts_with(mapping->path, DOUBLE_MAPPED) || !load_as(uint64_t, bytes))
		return NULL;
	/* The barriers are copied out of the library, from a lone `ret` that marks their start. */
	if (bytes[0] == 0xc3 && mapping->end - mapping->start == PAGE_BYTES)
		return "stub<WriteBarrier>";
	/* Thunks for delegates, boxed values and generics, each behind its count of references. */
	return load_as(uint32_t, bytes) <= UINT16_MAX ? "stub<Thunks>" : NULL;
}

static int load_mapping(void *context, const struct jit_mapping *mapping)
{
	struct jit *jit = context;
	const struct clr *clr = jit->state;
	struct jit_code code = { mapping->start, mapping->end - mapping->start,
				 .tier = JIT_TIER_STUB, .time_ns = clr->since_ns };
	uint8_t bytes[16];

	if (!(mapping->prot & PROT_EXEC) || (mapping->inode && !mapping->shared) ||
	    code.size > MAX_STUB_MAPPING_BYTES ||
	    ranges__first_in(&clr->sections, mapping->start, mapping->end) ||
	    jit_read(jit, mapping->start, bytes, sizeof(bytes)))
		return 0;
	code.name = name_of(mapping, bytes);
	if (code.name)
		jit_load(jit, &code);
	return 0;
}

void clr__walk_stubs(struct jit *jit)
{
	jit_each_mapping(jit, load_mapping, jit);
}
