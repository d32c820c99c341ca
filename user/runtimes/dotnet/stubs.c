// SPDX-License-Identifier: BSD-2-Clause
/*
 * Pages of stubs outside the code heaps. Most calls pass through one, and every store of a
 * reference through the write barrier. The runtime lists few of them, but a page holds one kind
 * only, which its first instructions give away.
 */
#include <sys/mman.h>

#include "runtimes/dotnet/clr.h"

#define MAX_STUB_MAPPING_BYTES (16U << 20)

static int load_mapping(void *context, const struct jit_mapping *mapping)
{
	struct jit *jit = context;
	const struct clr *clr = jit->state;
	struct jit_code code = { mapping->start, mapping->end - mapping->start,
				 .tier = JIT_TIER_STUB, .time_ns = clr->since_ns };
	uint8_t bytes[CLR_STUB_BYTES];

	if (!(mapping->prot & PROT_EXEC) || (mapping->inode && !mapping->shared) ||
	    code.size > MAX_STUB_MAPPING_BYTES ||
	    ranges__first_in(&clr->sections, mapping->start, mapping->end) ||
	    jit_read(jit, mapping->start, bytes, sizeof(bytes)))
		return 0;
	code.name = clr__name_stubs(mapping, bytes);
	if (code.name)
		jit_load(jit, &code);
	return 0;
}

void clr__walk_stubs(struct jit *jit)
{
	jit_each_mapping(jit, load_mapping, jit);
}
