// SPDX-License-Identifier: BSD-2-Clause
#include "runtimes/std_map.h"

#define MAX_NODES (1U << 22)

struct header {
	uint64_t root, leftmost, rightmost;
	uint64_t count;
};

/* A node that cannot be read shows in the count. */
static void add_node(struct jit *jit, uint64_t address, std_map_t *nodes)
{
	struct std_map_node node;

	if (address && !jit_read(jit, address, &node, sizeof(node)))
		*vec_add(nodes) = node;
}

int std_map__read(struct jit *jit, uint64_t root_field, std_map_t *nodes)
{
	struct header header;
	int err = jit_read(jit, root_field, &header, sizeof(header));

	if (err)
		return err;
	if (header.count > MAX_NODES)
		return -E2BIG;
	add_node(jit, header.root, nodes);
	for (size_t i = 0; i < nodes->count && nodes->count <= header.count; i++) {
		add_node(jit, nodes->items[i].left, nodes);
		add_node(jit, nodes->items[i].right, nodes);
	}
	return nodes->count == header.count ? 0 : -EAGAIN;
}
