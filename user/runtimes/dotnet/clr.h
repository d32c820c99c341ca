/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * CoreCLR in one process. It announces no finished code, so the probe on its compiler only says
 * when to look, and each walk reports what is new since the last.
 */
#ifndef JITSNOOP_DOTNET_CLR_H
#define JITSNOOP_DOTNET_CLR_H

#include <uthash.h>

#include "base/ranges.h"
#include "formats/win_unwind.h"
#include "runtimes/dotnet/names.h"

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

/* A call of the compiler whose code has not been seen yet. */
struct clr_compile {
	UT_hash_handle hh;
	uint64_t method;
	uint64_t time_ns;
	char *dynamic_name;
};

struct clr {
	const struct jit_module *coreclr;
	struct clr_layout layout;
	bool unsupported;
	struct ranges sections;
	struct clr_compile *compiles;

	uint64_t since_ns; /* no code that is still to be reported ran before this */
	uint64_t last_tick_ns;
	uint64_t last_unload_ns;
	uint64_t waiting_since_ns; /* for the probe's word on code that a walk has seen, or 0 */
	bool waiting; /* the current walk has left such code out */
	bool check_reuse; /* a dynamic method may have taken the very address of another */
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

/* methods.c. -EAGAIN if the method is best left to the next walk. */
int clr__load_method(struct clr_namer *namer, const struct clr_code *code);
void clr__note_compile(struct clr *clr, uint64_t method, const char *dynamic_name,
		       uint64_t time_ns);
bool clr__compiles_dynamic_method(const struct clr *clr);
void clr__forget_compiles(struct clr *clr, uint64_t before_ns);

#endif
