// SPDX-License-Identifier: BSD-2-Clause
#include "observer/memory.h"

#include <sys/mman.h>

#include "observer/code.h"
#include "observer/instances.h"
#include "observer/modules.h"
#include "observer/texts.h"

#define PROT_MASK (PROT_READ | PROT_WRITE | PROT_EXEC)
/* A program that copies its text does so before it makes other executable memory. */
#define SCANNED_REGIONS 8

/* Who made the memory is known only if we saw it happen; otherwise the program stands in. */
static void make_label(struct process *process, const char *owner, char label[LABEL_BYTES])
{
	__cleanup_free char *program = *owner ? NULL : target__program(process__target(process));

	region__label(label, *owner ? owner : program ?: process->stats.comm);
}

static void report_range(struct process *process, enum change_type type,
			 const struct region *region, uint64_t time_ns)
{
	process__report(process, time_ns,
			(struct change){ .type = type,
					 .start = region->range.start,
					 .size = range__size(&region->range),
					 .prot = region->prot,
					 .label = region->label });
}

static void add_region(struct process *process, const struct region *region, uint64_t time_ns)
{
	process->is_jit = true;
	report_range(process, CHANGE_REGION, region, time_ns);
	regions__set(&process->regions, region->range.start, region->range.end, region->prot,
		     region->label);
}

/* An event has made it. It may be a copy of a file's text, which only a scan can tell. */
static void add_new_region(struct process *process, const struct region *region, uint64_t time_ns)
{
	if (process->scan.new_regions++ < SCANNED_REGIONS ||
	    modules__overlap(process, region->range.start, region->range.end) ||
	    texts__overlap(process, region->range.start, region->range.end))
		process__request_scan(process, time_ns);
	add_region(process, region, time_ns);
}

void memory__add_existing(struct process *process, const struct jit_mapping *mapping,
			  uint64_t time_ns)
{
	struct region piece;

	process__watch(process, mapping->start, mapping->end - mapping->start);
	for (uint64_t at = mapping->start; at < mapping->end; at = piece.range.end) {
		if (regions__first_piece(&process->regions, at, mapping->end, &piece))
			continue;
		piece.prot = mapping->prot;
		make_label(process, "", piece.label);
		report_range(process, CHANGE_MAP, &piece, time_ns);
		add_region(process, &piece, time_ns);
	}
}

static void unmap(struct process *process, uint64_t start, uint64_t end, uint64_t time_ns)
{
	const struct range *first = ranges__first_in(&process->regions, start, end);
	struct region gone = {};

	if (start >= end)
		return;
	code__unmap(process, start, end, time_ns);
	modules__unmap(process, start, end, time_ns);
	if (texts__overlap(process, start, end)) {
		texts__unmap(process, start, end);
		process__request_scan(process, time_ns);
	}
	if (!first)
		return;
	gone.range.start = MAX(start, first->start);
	ranges__for_each_in(struct region, region, &process->regions, start, end)
		gone.range.end = MIN(end, region->range.end);
	report_range(process, CHANGE_UNMAP, &gone, time_ns);
	regions__clear(&process->regions, start, end);
	instances__tell_unmapped(process, gone.range.start, range__size(&gone.range), time_ns);
}

/* Unmaps what munmap or mremap gave up, apart from what another thread has been given since. */
static void give_up(struct process *process, const struct memory_event *event, uint64_t start)
{
	const struct code_range *reused = &event->reused;
	uint64_t end = event->start + event->size;

	unmap(process, start, reused->size ? reused->start : end, event->header.time_ns);
	if (reused->size)
		unmap(process, reused->start + reused->size, end, event->header.time_ns);
}

static void map(struct process *process, const struct memory_event *event)
{
	struct region region = { .range = { .start = event->start,
					    .end = event->start + event->size },
				 .prot = (int)event->prot & PROT_MASK };

	if (event->backing == BACKING_FILE && (region.prot & PROT_EXEC)) {
		/* A scan may have run ahead and found this very mapping, which must not end it. */
		code__unload(process, region.range.start, region.range.end, event->header.time_ns);
		process__request_scan(process, event->header.time_ns);
		return;
	}
	unmap(process, region.range.start, region.range.end, event->header.time_ns);
	if (!(region.prot & PROT_EXEC))
		return;
	make_label(process, event->owner, region.label);
	report_range(process, CHANGE_MAP, &region, event->header.time_ns);
	add_new_region(process, &region, event->header.time_ns);
	instances__tell_executable(process, event->start, event->size, event->header.time_ns);
}

static bool makes_jit_memory(struct process *process, const struct memory_event *event)
{
	if (!(event->prot & PROT_EXEC) || event->backing == BACKING_FILE)
		return false;
	return event->backing == BACKING_JIT ||
	       !modules__overlap(process, event->start, event->start + event->size);
}

static void protect(struct process *process, const struct memory_event *event)
{
	uint64_t end = event->start + event->size;
	const struct region *known =
		(struct region *)ranges__first_in(&process->regions, event->start, end);
	bool fills_holes = makes_jit_memory(process, event);
	int prot = (int)event->prot & PROT_MASK;
	struct region piece;

	if (!known && !fills_holes) {
		if (prot & PROT_EXEC)
			process__request_scan(process, event->header.time_ns);
		return;
	}
	process__report(process, event->header.time_ns,
			(struct change){ .type = CHANGE_PROTECT,
					 .start = event->start,
					 .size = event->size,
					 .prot = prot,
					 .old_prot = known ? known->prot : PROT_UNKNOWN });
	for (uint64_t at = event->start; at < end; at = piece.range.end) {
		bool inside = regions__first_piece(&process->regions, at, end, &piece);

		piece.prot = prot;
		if (inside) {
			regions__set(&process->regions, at, piece.range.end, prot, piece.label);
		} else if (fills_holes) {
			make_label(process, event->owner, piece.label);
			add_new_region(process, &piece, event->header.time_ns);
		}
	}
	if (prot & PROT_EXEC)
		instances__tell_executable(process, event->start, event->size,
					   event->header.time_ns);
}

static void move_code(struct process *process, const struct memory_event *event)
{
	uint64_t end = event->start + MIN(event->size, event->new_size);
	__cleanup_vec VEC(uint64_t) starts = {};

	table__for_each_in(function, process->table, event->start, end) {
		if (function->range.start >= event->start && function->range.end <= end &&
		    function->range.start - event->reused.start >= event->reused.size)
			*vec_add(&starts) = function->range.start;
	}
	vec_for_each(start, &starts)
		code__move(process, *start, *start - event->start + event->new_start,
			   event->header.time_ns);
}

/* mremap works on a single mapping, so one protection and one label hold for all of it. */
static void remap(struct process *process, const struct memory_event *event)
{
	uint64_t end = event->start + event->size, new_end = event->new_start + event->new_size;
	struct region region;
	bool is_region =
		regions__first_piece(&process->regions, event->start, event->start + 1, &region);

	if (event->new_start == event->start) {
		region.range = (struct range){ .start = end, .end = new_end };
		give_up(process, event, new_end);
	} else {
		region.range = (struct range){ .start = event->new_start, .end = new_end };
		unmap(process, event->new_start, new_end, event->header.time_ns);
		move_code(process, event);
		give_up(process, event, event->start);
	}
	if (is_region && region.range.start < region.range.end) {
		report_range(process, CHANGE_MAP, &region, event->header.time_ns);
		add_new_region(process, &region, event->header.time_ns);
	}
}

void memory__apply(struct process *process, const struct memory_event *event)
{
	switch (event->header.type) {
	case EVENT_MMAP:
		map(process, event);
		break;
	case EVENT_MPROTECT:
		protect(process, event);
		break;
	case EVENT_MREMAP:
		remap(process, event);
		break;
	default:
		give_up(process, event, event->start);
	}
}
