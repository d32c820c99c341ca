/* SPDX-License-Identifier: BSD-2-Clause */
/* A profile's stacks, merged by the names of their threads and frames. */
#ifndef JITSNOOP_CALL_TREE_H
#define JITSNOOP_CALL_TREE_H

#include "base/hash.h"
#include "base/intern.h"
#include "reports/profile.h"

struct tier_count {
	const char *tier;
	uint64_t samples;
};

struct call_amount {
	uint64_t samples;
	uint64_t weight; /* the sum of their periods */
};

struct call_node {
	UT_hash_handle hh;
	struct {
		struct call_node *parent;
		const char *name;
	} key;
	struct call_node *children, *next; /* in order of name */
	struct call_amount total[NR_SIDES]; /* with that of its children */
	struct call_amount own[NR_SIDES];
	VEC(struct tier_count) tiers; /* a name may run in several; a thread has none */
};

struct call_tree {
	struct call_node root;
	struct call_node *nodes;
	struct string_pool names;
};

/* Fills in a tree of all zeros. */
void call_tree__build(struct call_tree *tree, const struct profile *profile);
void call_tree__free(struct call_tree *tree);

#endif
