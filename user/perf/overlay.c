// SPDX-License-Identifier: BSD-2-Clause
#include "perf/overlay.h"

static int compare_layers(const void *first, const void *second)
{
	const struct layer *a = first, *b = second;
	int order = COMPARE(a->time_ns, b->time_ns) ?: COMPARE(!!a->function, !!b->function);

	return order ?: COMPARE(a->start, b->start);
}

static void add_function(struct overlay *overlay, const struct span *function, uint64_t time_ns)
{
	*vec_add(&overlay->layers) =
		(struct layer){ time_ns, function->start, function->end, function, NULL };
}

/* The label, over what `over`, the region and the piece have in common. */
static struct layer label_layer(const struct span *region, const struct piece *piece,
				const struct span *over, uint64_t time_ns)
{
	uint64_t start = MAX(region->start, over->start), end = MIN(region->end, over->end);
	uint64_t piece_start = piece->number << PIECE_SHIFT;

	return (struct layer){ time_ns, MAX(start, piece_start),
			       MIN(end - 1, piece_start + PIECE_BYTES - 1) + 1, NULL,
			       region->label };
}

/* A function is put back over a label that comes in its lifetime, and is covered when it ends. */
static void mind_labels(struct overlay *overlay, const struct span *function,
			const struct piece *piece)
{
	vec_for_each(each, &piece->regions) {
		const struct span *region = *each;
		struct layer label = label_layer(region, piece, function, function->to_ns);

		if (label.start >= label.end || function->to_ns <= region->from_ns)
			continue;
		if (function->from_ns < region->from_ns)
			add_function(overlay, function, region->from_ns);
		if (function->to_ns < region->to_ns)
			*vec_add(&overlay->layers) = label;
	}
}

void overlay__build(struct overlay *overlay, struct life_index *life)
{
	const struct piece *piece;

	*overlay = (struct overlay){};
	for (piece = life->pieces; piece; piece = piece->hh.next) {
		vec_for_each(region, &piece->regions)
			*vec_add(&overlay->layers) =
				label_layer(*region, piece, *region, (*region)->from_ns);
	}
	vec_for_each(function, &life->replay.functions) {
		if (!life->function_used[function - life->replay.functions.items])
			continue;
		add_function(overlay, function, function->from_ns);
		for (uint64_t n = function->start >> PIECE_SHIFT;
		     n <= (function->end - 1) >> PIECE_SHIFT; n++) {
			HASH_FIND(hh, life->pieces, &n, sizeof(n), piece);
			if (piece)
				mind_labels(overlay, function, piece);
		}
	}
	vec_sort(&overlay->layers, compare_layers);
	vec_for_each(layer, &overlay->layers)
		ranges__cover(&overlay->covered, layer->start, layer->end);
}

/* Each mprotect makes the kernel report the whole mapping anew. A loaded library must stay. */
bool overlay__is_erased_by(const struct overlay *overlay, struct life_index *life,
			   const struct perf_mapping *mapping, uint64_t time_ns)
{
	const struct past_life *past = life->replay.life;

	return !past->unobserved && time_ns < past->to_ns &&
	       ranges__first_in(&overlay->covered, mapping->start,
				mapping->start + mapping->size) &&
	       (mapping->shared || perf_path__is_anonymous(mapping->path) ||
		span_index__find(&life->regions, mapping->start, time_ns));
}

void overlay__free(struct overlay *overlay)
{
	ranges__free(&overlay->covered);
	vec_free(&overlay->layers);
}
