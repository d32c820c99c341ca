// SPDX-License-Identifier: BSD-2-Clause
/* The RangeSectionMap: a radix tree over the address space, with lists of fragments as leaves. */
#include "runtimes/dotnet/clr.h"

#define LEVELS 5
#define FANOUT 256
#define MAX_STEPS 200000
/* Links into what a collectible assembly owns have their lowest bit set. */
#define LINK_MASK (~1ULL)

#define SECTION_COLLECTIBLE 1
#define SECTION_IS_HEAP 2
#define SECTION_IS_STUBS 4

struct search {
	struct reader reader;
	struct ranges *known;
	struct ranges found;
	size_t steps;
};

static void free_section(struct ranges *sections, struct clr_section *section)
{
	ranges__remove(sections, &section->range);
	vec_free(&section->map);
	free(section);
}

void clr__forget_sections(struct ranges *sections)
{
	ranges__for_each(struct clr_section, section, sections)
		free_section(sections, section);
}

/* A section has a fragment in each leaf that it touches. One that is known keeps its progress. */
static void add_section(struct search *search, uint64_t address)
{
	struct reader *reader = &search->reader;
	uint64_t start = clr_pointer(reader, address, section_start);
	uint64_t end = clr_pointer(reader, address, section_end);
	uint32_t flags = clr_field(reader, address, section_flags, 4);
	struct clr_section *section, now = { .range = { .start = start, .end = end },
					     .collectible = flags & SECTION_COLLECTIBLE };

	if (start >= end || (flags & SECTION_IS_STUBS) ||
	    ranges__first_in(&search->found, start, end))
		return;
	if (flags & SECTION_IS_HEAP)
		now.heap = clr_pointer(reader, address, section_heap);
	else
		now.module = clr_pointer(reader, address, section_module);
	section = (struct clr_section *)ranges__first_in(search->known, start, end);
	if (section && section->range.start == start && section->range.end == end &&
	    section->heap == now.heap && section->module == now.module)
		ranges__remove(search->known, &section->range);
	else
		section = xmemdup(&now, sizeof(now));
	ranges__insert(&search->found, &section->range);
}

static void visit_leaf(struct search *search, uint64_t fragment)
{
	struct reader *reader = &search->reader;

	while (fragment && ++search->steps < MAX_STEPS) {
		add_section(search, clr_pointer(reader, fragment, fragment_section));
		fragment = clr_pointer(reader, fragment, fragment_next) & LINK_MASK;
	}
}

static void visit(struct search *search, uint64_t node, int level)
{
	uint64_t links[FANOUT];

	if (++search->steps >= MAX_STEPS ||
	    reader__read(&search->reader, node, links, sizeof(links)))
		return;
	for (size_t i = 0; i < FANOUT; i++) {
		if (!links[i])
			continue;
		if (level > 1)
			visit(search, links[i] & LINK_MASK, level - 1);
		else
			visit_leaf(search, links[i] & LINK_MASK);
	}
}

int clr__find_sections(struct jit *jit)
{
	struct clr *clr = jit->state;
	struct search search = { .reader = { jit }, .known = &clr->sections };

	visit(&search, clr->layout.range_map, LEVELS);
	reader__free(&search.reader);
	/* The code of a section that has gone went with its memory. */
	clr__forget_sections(&clr->sections);
	clr->sections = search.found;
	return search.steps < MAX_STEPS ? 0 : -E2BIG;
}

bool clr__has_grown(struct jit *jit)
{
	struct clr *clr = jit->state;
	uint64_t growth;

	ranges__for_each(struct clr_section, section, &clr->sections) {
		if (section->growth_address &&
		    (jit_read(jit, section->growth_address, &growth, sizeof(growth)) ||
		     growth != section->growth))
			return true;
	}
	return false;
}
