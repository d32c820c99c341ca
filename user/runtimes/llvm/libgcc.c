// SPDX-License-Identifier: BSD-2-Clause
/* Up to GCC 12 libgcc keeps two lists of objects, and from 13 on a B-tree. */
#include "runtimes/llvm/libgcc.h"

#define MAX_BSS_BYTES 8192
#define MAX_VISITS 1000000
#define MAX_TREE_DEPTH 8
#define OBJECT_SORTED 1
#define OBJECT_FROM_ARRAY 2

struct object {
	uint64_t first_pc;
	uint64_t text_base, data_base;
	uint64_t frame; /* once sorted, it points to a word that holds the frame's address */
	uint64_t flags;
	uint64_t next;
};

struct tree_node {
	uint64_t lock;
	uint32_t count;
	enum {
		NODE_INNER,
		NODE_LEAF
	} type;
	union {
		struct {
			uint64_t separator, node;
		} children[15];
		struct {
			uint64_t start, size, object;
		} entries[10];
	};
};

struct search {
	struct jit *jit;
	addresses_t *frames;
	size_t visits;
};

/* The variables are static, and distributions strip them. But libgcc_s has few others. */
void libgcc__find_roots(const struct jit_module *module, addresses_t *roots)
{
	static const char *const names[] = { "unseen_objects", "seen_objects",
					     "registered_frames" };
	size_t before = roots->count;
	struct jit_symbol bss;

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		uint64_t address = jit_module_address(module, names[i]);

		if (address)
			*vec_add(roots) = address;
	}
	if (roots->count > before || jit_binary_section(module->binary, ".bss", &bss) ||
	    bss.size > MAX_BSS_BYTES)
		return;
	for (uint64_t at = 0; at + sizeof(uint64_t) <= bss.size; at += sizeof(uint64_t))
		*vec_add(roots) = module->bias + bss.address + at;
}

static bool visit(struct search *search, uint64_t address, void *buffer, size_t size)
{
	return address && address % sizeof(uint64_t) == 0 && search->visits++ < MAX_VISITS &&
	       !jit_read(search->jit, address, buffer, size);
}

/* Returns the next one in its list. */
static uint64_t add_object(struct search *search, uint64_t address)
{
	struct object object;

	if (!visit(search, address, &object, sizeof(object)) || !object.first_pc ||
	    object.text_base || object.data_base)
		return 0;
	if (!(object.flags & OBJECT_FROM_ARRAY) &&
	    (!(object.flags & OBJECT_SORTED) ||
	     visit(search, object.frame, &object.frame, sizeof(object.frame))))
		*vec_add(search->frames) = object.frame;
	return object.next;
}

static void add_tree(struct search *search, uint64_t root)
{
	__cleanup_vec addresses_t level = {};

	*vec_add(&level) = root;
	for (int depth = 0; depth < MAX_TREE_DEPTH; depth++) {
		__cleanup_vec addresses_t parents = take(level, (addresses_t){});
		struct tree_node node;

		vec_for_each(address, &parents) {
			if (!visit(search, *address, &node, sizeof(node)))
				continue;
			if (node.type == NODE_INNER && node.count <= ARRAY_SIZE(node.children)) {
				for (size_t i = 0; i < node.count; i++)
					*vec_add(&level) = node.children[i].node;
			} else if (node.type == NODE_LEAF &&
				   node.count <= ARRAY_SIZE(node.entries)) {
				for (size_t i = 0; i < node.count; i++)
					add_object(search, node.entries[i].object);
			}
		}
	}
}

void libgcc__list_frames(struct jit *jit, const addresses_t *roots, addresses_t *frames)
{
	struct search search = { jit, frames };

	vec_for_each(root, roots) {
		uint64_t address;

		if (!visit(&search, *root, &address, sizeof(address)) || !address)
			continue;
		add_tree(&search, address);
		while (address)
			address = add_object(&search, address);
	}
	if (search.visits > MAX_VISITS)
		jit_warn(
			jit,
			"libgcc's list of frames is cyclic or has over %d entries; the rest is not read",
			MAX_VISITS);
	addresses__sort_unique(frames);
}

int libgcc__read_frame(struct jit *jit, uint64_t address, bytes_t *table)
{
	for (size_t at = 0;;) {
		uint32_t length;

		/* Page by page, since the next one need not be mapped. */
		while (table->count < at + sizeof(length)) {
			uint64_t from = address + table->count,
				 size = PAGE_BYTES - from % PAGE_BYTES;
			int err = jit_read(jit, from, vec_grow(table, size), size);

			if (err)
				return err;
		}
		length = load_as(uint32_t, table->items + at);
		if (!length) {
			table->count = at;
			return 0;
		}
		at += sizeof(length) + length;
		if (length > JIT_MAX_CFI_BYTES || at > JIT_MAX_BLOB_BYTES)
			return -E2BIG;
	}
}
