/* SPDX-License-Identifier: BSD-2-Clause */
/* A std::map of libstdc++ in a target, whose keys are addresses. */
#ifndef JITSNOOP_STD_MAP_H
#define JITSNOOP_STD_MAP_H

#include "base/util.h"
#include "jitsnoop/plugin.h"

/* From the start of a map to its pointer to the root. */
#define STD_MAP_ROOT 16

struct std_map_node {
	uint64_t colour, parent, left, right;
	uint64_t key;
	uint64_t value[2]; /* its first words, or what follows a shorter one */
};

typedef VEC(struct std_map_node) std_map_t;

/*
 * Fills an empty `nodes`, in no order. An insertion can turn the tree while it is read: that gives
 * -EAGAIN, with some nodes missing or repeated. -E2BIG if it claims to have millions.
 */
int std_map__read(struct jit *jit, uint64_t root_field, std_map_t *nodes);

#endif
