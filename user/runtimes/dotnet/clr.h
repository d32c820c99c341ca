/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * CoreCLR in one process. It announces no finished code, so the probe on its compiler only says
 * when to look, and each walk reports what is new since the last.
 */
#ifndef JITSNOOP_DOTNET_CLR_H
#define JITSNOOP_DOTNET_CLR_H

#include "base/ranges.h"
#include "formats/win_unwind.h"
#include "runtimes/dotnet/compiles.h"
#include "runtimes/dotnet/layout.h"
#include "runtimes/reader.h"

struct clr_namer;

/* One of the runtime's RangeSections: a heap of compiled code, or a precompiled image. */
struct clr_section {
	struct range range;
	uint64_t heap; /* its HeapList, or 0 */
	uint64_t module; /* the image's Module, or 0 */
	bool collectible; /* its code can be freed, and the space used again */

	uint64_t growth_address; /* of a word that changes when the section gets more code */
	uint64_t growth;
	VEC(uint32_t) map; /* the heap's nibble map, as far as it has been reported */
};

struct clr {
	const struct jit_module *coreclr;
	struct clr_layout layout;
	bool unsupported;
	struct ranges sections;
	struct clr_compiles compiles;

	uint64_t since_ns; /* no code that is still to be reported ran before this */
	uint64_t last_tick_ns;
	uint64_t earliest_ns; /* collectible code that is dated before this could precede an end */
	uint64_t waiting_since_ns; /* for the probe's word on code that a walk has seen, or 0 */
	bool waiting; /* the current walk has left such code out */
	/*
	 * A dynamic method can be compiled, run and freed between two walks. So code that a walk
	 * finds gone ends as of the first moment at which such a one may have had its place.
	 */
	uint64_t reuse_ns; /* that moment, or NEVER if the probe has told of no cause so far */
	bool owes_unloads; /* the walk has found code gone while that was NEVER */
	int stub_checks; /* how many more walks look for pages of stubs */
};

/* A method's code. Its parts are the body and one funclet for each exception handler. */
struct clr_code {
	uint64_t start;
	uint64_t method;
	uint64_t parts; /* the address of as many struct win_function */
	uint32_t nr_parts;
	const char *tier;
	bool collectible;
};

extern const struct jit_probe clr_compile_probe;

static inline const struct clr_layout *clr_layout(const struct reader *reader)
{
	return &((const struct clr *)reader->jit->state)->layout;
}

/* A field of CLR_OFFSETS, of `size` bytes, in the structure at `address`. */
#define clr_field(reader, address, field, size) \
	reader__number(reader, (address) + clr_layout(reader)->field, size)
#define clr_pointer(reader, address, field) clr_field(reader, address, field, sizeof(uint64_t))

/* sections.c: brings `sections` up to date. */
int clr__find_sections(struct jit *jit);
void clr__forget_sections(struct ranges *sections);
bool clr__has_grown(struct jit *jit);

/* heaps.c, precompiled.c and stubs.c: each reports its kind of code. */
int clr__walk_heap(struct jit *jit, struct clr_section *section);
/* Has the next walk look at this part of a heap again. */
void clr__doubt_heap(struct clr_section *section, uint64_t start, uint64_t end);
int clr__walk_precompiled(struct jit *jit, struct clr_section *section);
void clr__walk_stubs(struct jit *jit);

#define CLR_STUB_BYTES 16

/* The processor's file: names a page of stubs by so many of its first bytes, or gives NULL. */
const char *clr__name_stubs(const struct jit_mapping *mapping, const uint8_t *bytes);

/* methods.c. -EAGAIN if the method is best left to the next walk. */
int clr__load_method(struct clr_namer *namer, const struct clr_code *code);
/* Ends the function that starts there, if any. False if that has to wait for the next walk. */
bool clr__end_code(struct jit *jit, uint64_t start);

#endif
