// SPDX-License-Identifier: BSD-2-Clause
#include "runtimes/hotspot/walk.h"

#include "runtimes/hotspot/loader.h"

struct walk {
	struct jit *jit;
	const struct layout *layout;
	struct code_cache cache;
	struct parts parts;
	const walked_methods_t *known; /* NULL: compiled methods are passed over */
	walked_methods_t found;
};

static void walk__free(struct walk *walk)
{
	parts__free(&walk->parts);
	vec_free(&walk->found);
}

static int begin(struct walk *walk)
{
	__cleanup_reader struct reader reader = { walk->jit };

	return code_cache__read(&walk->cache, walk->layout, &reader)
		       ?: parts__read(&walk->parts, walk->layout, &reader);
}

static int compare_methods(const void *a, const void *b)
{
	const struct walked_method *x = a, *y = b;

	return COMPARE(x->address, y->address) ?: COMPARE(x->id, y->id);
}

static int load_method(struct walk *walk, struct loader *loader, const struct blob *blob)
{
	struct walked_method method = { blob->address, blob__get(blob, walk->layout, NMETHOD_ID) };
	const walked_methods_t *known = walk->known;
	bool is_known;
	int err = 0;

	/* 17 leaves an unloaded method in its block for a while, without its Method. */
	if (!known || !blob__get(blob, walk->layout, NMETHOD_METHOD))
		return 0;
	is_known = known->count &&
		   bsearch(&method, known->items, known->count, sizeof(method), compare_methods);
	/* One of the same name and size may have been there, and another in between. */
	if (!is_known && known->count && !walk->jit->probed)
		jit_unload_at(walk->jit, blob->code_start, blob->code_size,
			      walk->jit->last_walk_ns);
	if (!is_known || !loader__confirm(loader, blob->code_start, blob->code_size, NULL))
		err = loader__load(loader, blob);
	if (!err)
		*vec_add(&walk->found) = method;
	return err;
}

static int load_blobs(struct walk *walk, const blobs_t *blobs)
{
	__cleanup_loader struct loader loader = {
		.reader.jit = walk->jit,
		.layout = walk->layout,
		.parts = &walk->parts,
		.walking = true,
	};

	vec_for_each(blob, blobs) {
		int err = loader__is_method(&loader, blob) ? load_method(walk, &loader, blob)
							   : loader__load(&loader, blob);

		if (err == -E2BIG)
			return err;
	}
	return 0;
}

static int walk_heap(struct walk *walk, const struct heap *heap)
{
	__cleanup_vec blobs_t blobs = {};
	uint64_t cursor = 0;
	int more, err;

	do {
		blobs.count = 0;
		more = heap__next_blobs(heap, walk->layout, walk->jit, &cursor, &blobs);
		err = more < 0 ? more : load_blobs(walk, &blobs);
	} while (more && !err);
	return err;
}

int walk__code_cache(struct jit *jit, const struct layout *layout, walked_methods_t *known)
{
	__cleanup(walk__free) struct walk walk = { jit, layout, .known = known };
	int err = begin(&walk);

	for (size_t i = 0; !err && i < walk.cache.nr_heaps; i++)
		err = walk_heap(&walk, &walk.cache.heaps[i]);
	vec_sort(&walk.found, compare_methods);
	vec_free(known);
	*known = take(walk.found, (walked_methods_t){});
	return err;
}

/* They share a heap with the interpreter, unless that is full. */
int walk__stubs(struct jit *jit, const struct layout *layout)
{
	__cleanup(walk__free) struct walk walk = { jit, layout };
	const struct heap *heap;
	int err = begin(&walk);

	if (err)
		return err;
	heap = code_cache__find(&walk.cache, walk.parts.interpreter);
	return heap ? walk_heap(&walk, heap) : -EBADMSG;
}
