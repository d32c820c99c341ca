// SPDX-License-Identifier: BSD-2-Clause
/* The first instructions of each kind of stub. */
#include "runtimes/dotnet/clr.h"

#define DOUBLE_MAPPED "/memfd:doublemapper"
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

const char *clr__name_stubs(const struct jit_mapping *mapping, const uint8_t *bytes)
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
