// SPDX-License-Identifier: BSD-2-Clause
/* Packs the sampled functions of a life into few ELF files, with no overlaps within one. */
#include "base/text.h"
#include "code/table.h"
#include "perf/routes.h"

/* These keep a file from being mostly holes, and bound what is in memory at once. */
#define MAX_GAP_BYTES (1U << 20)
#define MAX_IMAGE_BYTES (16U << 20)

struct image {
	VEC(const struct span *) functions;
	const char *label; /* what it holds if it has no functions */
	uint64_t end;
	const char *path;
	struct elf_image elf;
	uint64_t unmapped_tables_bytes; /* until its first layer */
};

struct packing {
	const struct route *route;
	struct life_index *life;
	char stem[sizeof("jit-") + 11];
	VEC(struct image) images;
	size_t *image_of; /* by function */
	VEC(struct image) labels;
};

static int compare_starts(const void *first, const void *second)
{
	const struct span *a = *(const struct span *const *)first,
			  *b = *(const struct span *const *)second;

	return COMPARE(a->start, b->start) ?: COMPARE(a, b);
}

static bool has_room(const struct image *image, const struct span *function)
{
	return function->start >= image->end && function->start - image->end <= MAX_GAP_BYTES &&
	       function->end - image->functions.items[0]->start <= MAX_IMAGE_BYTES;
}

/* Trying only the image used last and the one after it, in a circle, keeps this linear. */
static void pack(struct packing *packing)
{
	const spans_t *all = &packing->life->replay.functions;
	__cleanup_vec VEC(const struct span *) used = {};
	size_t current = 0, first_open = 0;

	packing->image_of = xcalloc(all->count, sizeof(size_t));
	for (size_t i = 0; i < all->count; i++) {
		if (packing->life->function_used[i])
			*vec_add(&used) = &all->items[i];
	}
	vec_sort(&used, compare_starts);
	vec_for_each(each, &used) {
		const struct span *function = *each;
		struct image *images = packing->images.items;
		size_t count = packing->images.count;

		while (first_open < count && function->start >= images[first_open].end &&
		       !has_room(&images[first_open], function))
			first_open++;
		if (count && !has_room(&images[current], function))
			current = current + 1 < count ? MAX(current + 1, first_open) : first_open;
		if (current == count || !has_room(&images[current], function)) {
			current = count;
			vec_add(&packing->images);
		}
		*vec_add(&packing->images.items[current].functions) = function;
		packing->images.items[current].end = function->end;
		packing->image_of[function - all->items] = current;
	}
}

/* Has the unwind tables lie where perf can be told of them without losing another mapping. */
static void place_tables(struct packing *packing, struct image *image)
{
	uint64_t size = elf_image__tables_bytes(&image->elf);
	uint64_t limit = image->functions.items[0]->start + MAX_TABLES_DISTANCE;

	if (size)
		image->elf.tables_address =
			free_space__take(packing->route->space, image->end, limit, size);
	image->unmapped_tables_bytes = image->elf.tables_address ? size : 0;
}

static int write_image(struct packing *packing, struct image *image)
{
	__cleanup_vec VEC(struct jit_code) functions = {};
	__cleanup_strings strings_t owned = {};
	int err = 0;

	vec_for_each(span, &image->functions) {
		struct jitdump_load load;
		struct jit_code *held;

		err = life_index__read(packing->life, *span, &load);
		if (err)
			return err;
		held = code__hold(&load.code);
		*vec_add(&owned) = (char *)held;
		held->name = *vec_add(&owned) =
			text__clean(load.code.name, JIT_MAX_NAME_BYTES + strlen("..."));
		*vec_add(&functions) = *held;
	}
	image->elf = (struct elf_image){ .functions = functions.items, .count = functions.count };
	place_tables(packing, image);
	return companion__add_image(packing->route->companion, packing->stem, &image->elf,
				    &image->path);
}

/* A label is one function of the size of a piece. */
static int find_label(struct packing *packing, const char *label, struct image **image)
{
	struct jit_code code = { .start = PAGE_BYTES, .size = PIECE_BYTES, .name = label };

	vec_for_each(known, &packing->labels) {
		*image = known;
		if (!strcmp(known->label, label))
			return 0;
	}
	*image = vec_add(&packing->labels);
	(*image)->label = label;
	(*image)->elf = (struct elf_image){ .functions = &code, .count = 1 };
	return companion__add_image(packing->route->companion, packing->stem, &(*image)->elf,
				    &(*image)->path);
}

static int write_layer(struct packing *packing, const struct layer *layer)
{
	const struct replay *replay = &packing->life->replay;
	struct perf_mapping mapping = {
		.pid = replay->life->pid,
		.start = layer->start,
		.size = layer->end - layer->start,
		.time_ns = route__time(packing->route, replay->life, layer),
	};
	struct image *image;

	if (layer->function) {
		image = &packing->images.items[packing->image_of[layer->function -
								 replay->functions.items]];
		mapping.offset = layer->start - image->elf.bias;
	} else {
		int err = find_label(packing, layer->label, &image);

		if (err)
			return err;
		mapping.offset = PAGE_BYTES + layer->start % PIECE_BYTES;
	}
	mapping.path = image->path;
	mapping.build_id = image->elf.build_id;
	mapping.build_id_size = BUILD_ID_BYTES;
	perf_record__write_mapping(packing->route->data, packing->route->out, &mapping);
	if (image->unmapped_tables_bytes) {
		mapping.start = image->elf.tables_address;
		mapping.size = take(image->unmapped_tables_bytes, 0);
		mapping.offset = image->elf.tables_offset;
		perf_record__write_mapping(packing->route->data, packing->route->out, &mapping);
	}
	return 0;
}

int route__write_images(const struct route *route, const struct life_overlay *overlaid)
{
	struct packing packing = { .route = route, .life = overlaid->life };
	int err = 0;

	snprintf(packing.stem, sizeof(packing.stem), "jit-%d", overlaid->life->replay.life->pid);
	pack(&packing);
	vec_for_each(image, &packing.images) {
		err = err ?: write_image(&packing, image);
		vec_free(&image->functions);
	}
	replay__rest(&overlaid->life->replay);
	vec_for_each(layer, &overlaid->overlay.layers)
		err = err ?: write_layer(&packing, layer);
	vec_free(&packing.images);
	vec_free(&packing.labels);
	free(packing.image_of);
	return err;
}
